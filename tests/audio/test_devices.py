import sys
from types import SimpleNamespace

import pytest

from vad.audio import capture
from vad.audio.devices import Device, choose_device, input_devices
from vad.core.errors import AudioError

DEVICES = [
    Device(1, "USB Audio", "ALSA", 1, 48000, False),
    Device(2, "USB Audio 2", "ALSA", 2, 48000, False),
    Device(5, "pulse", "ALSA", 32, 44100, True),
]


@pytest.mark.parametrize(
    ("wanted", "number"),
    [("default", 5), ("2", 2), ("usb audio", 1), ("audio 2", 2), ("USB Audio, ALSA", 1)],
)
def test_a_device_is_found_by_number_or_name(wanted, number):
    assert choose_device(wanted, DEVICES).number == number


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        ("usb", r"more than one .* 1 'USB Audio', 2 'USB Audio 2'$"),
        ("3", r"no input device matches '3'.* 5 'pulse'$"),
    ],
)
def test_a_doubtful_device_gets_the_real_ones_listed(wanted, message):
    with pytest.raises(AudioError, match=message):
        choose_device(wanted, DEVICES)


def test_without_portaudio_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    if sys.platform != "linux":
        pytest.skip("sounddevice brings its own PortAudio here")
    with pytest.raises(AudioError, match="apt install libportaudio2"):
        input_devices()


def test_the_callback_marks_both_portaudios_overflow_and_its_own(monkeypatch):
    monkeypatch.setattr(capture, "MOST_QUEUED", 2)
    records = capture.Records()

    def add(frames, overflow=False):
        records.add(frames, 1, None, SimpleNamespace(input_overflow=overflow))

    def take():
        record = records.take()
        return record[capture.RECORD_HEADER.size :], capture.RECORD_HEADER.unpack_from(record)[1]

    add(b"a")
    add(b"b", overflow=True)
    add(b"dropped")
    assert [take(), take()] == [(b"a", False), (b"b", True)]
    add(b"c")
    add(b"d")
    assert [take(), take()] == [(b"c", True), (b"d", False)]
