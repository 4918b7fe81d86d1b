from pathlib import Path
from typing import Any

import click

from vad.cli import _files
from vad.cli._options import settings_options
from vad.core.settings.config import Config


@click.command("tune")
@_files.audio_argument
@click.option(
    "--output", "-o", type=_files.PATH, default="tuned.toml", help="The file to write. [tuned.toml]"
)
@click.option(
    "--overwrite", is_flag=True, help="Change [detector] in an existing file, and keep the rest."
)
@_files.reference_options
@_files.collar_option
@_files.start_option
@_files.end_option
@_files.one_channel_option
@_files.track_option
@_files.jobs_option
@settings_options()
def command(
    audio: tuple[Path, ...], output: Path, overwrite: bool, config: Config, **options: Any
) -> int:
    """Find the threshold and durations that suit labelled recordings."""
    from vad.common.files import require_new
    from vad.offline.batch.outputs import require_not_audio
    from vad.offline.outputs.tuned import require_config_file, save_config
    from vad.offline.tuning import CANDIDATES, tune

    require_not_audio(output)
    require_new(output, overwrite)
    require_config_file(output)
    with _files.progress_bar("Listening") as progress:
        tuning = tune(audio, config=config, on_progress=progress, **options)
    save_config(output, tuning.config, CANDIDATES)

    before, after = tuning.before.error, tuning.held_out.error
    click.echo(f"error before tuning:      {before:6.1%}")
    kind = "parts" if len(tuning.report.done) == 1 else "files"
    click.echo(f"error on {kind} held out:  {after:6.1%}  ({tuning.folds} folds)")
    click.echo(f"gain:                     {100 * (before - after):5.1f} points")
    if tuning.config == config:
        click.echo("Tuning does not help here, so the settings stay as they were.")
    else:
        for name in CANDIDATES:
            click.echo(f"{name} = {getattr(tuning.config, name)}  (was {getattr(config, name)})")
        click.echo(f"Use them with --config {output}")
    return _files.summarise(tuning.report, "tuned on")
