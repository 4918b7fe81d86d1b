import click


@click.command()
def command() -> None:
    """List the microphones. Give a number, or part of a name, to --device."""
    from vad.audio.devices import input_devices

    for device in input_devices():
        mark = " (default)" if device.is_default else ""
        click.echo(f"{device.number:>2}  {device.full_name}, {device.rate} Hz{mark}")
