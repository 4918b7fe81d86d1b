"""The input devices that PortAudio offers."""

from types import ModuleType
from typing import NamedTuple

from vad.core.errors import AudioError

DEFAULT_DEVICE = "default"


class Device(NamedTuple):
    number: int
    name: str
    host: str  # the system's audio interface: ALSA, Core Audio, WASAPI...
    channels: int
    rate: int
    is_default: bool

    @property
    def full_name(self) -> str:
        return f"{self.name}, {self.host}"


def load_sounddevice() -> ModuleType:
    """Import sounddevice, which starts PortAudio."""
    try:
        import sounddevice
    except OSError as error:
        raise AudioError(
            f"the microphone needs PortAudio ({error}); install it with "
            "`apt install libportaudio2`, `dnf install portaudio` or `brew install portaudio`"
        ) from None
    except Exception as error:  # PortAudioError, which a failed import leaves no way to name
        raise AudioError(f"PortAudio cannot start: {error}") from None
    return sounddevice


def input_devices() -> list[Device]:
    """Return every device that can record. Raise `AudioError` if there is none."""
    sounddevice = load_sounddevice()
    devices = [
        Device(
            number=device["index"],
            name=device["name"],
            host=sounddevice.query_hostapis(device["hostapi"])["name"],
            channels=device["max_input_channels"],
            rate=round(device["default_samplerate"]),
            is_default=device["index"] == sounddevice.default.device["input"],
        )
        for device in sounddevice.query_devices()
        if device["max_input_channels"] > 0
    ]
    if not devices:
        raise AudioError("no input device found; connect a microphone or start the sound server")
    return devices


def choose_device(wanted: str, devices: list[Device]) -> Device:
    """Return the device with this number, this name, or this as part of its name."""
    key = wanted.casefold()
    if key == DEFAULT_DEVICE:
        matches = [device for device in devices if device.is_default]
    elif key.isdecimal():
        matches = [device for device in devices if device.number == int(key)]
    else:
        matches = [device for device in devices if key in device.full_name.casefold()]
        exact = [d for d in matches if key in (d.name.casefold(), d.full_name.casefold())]
        matches = exact or matches
    if len(matches) == 1:
        return matches[0]
    problem = "more than one input device matches" if matches else "no input device matches"
    choices = ", ".join(f"{device.number} {device.name!r}" for device in matches or devices)
    raise AudioError(f"{problem} {wanted!r}; choose from {choices}")
