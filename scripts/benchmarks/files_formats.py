"""How far the segments of a recording depend on the way in which it was saved. Needs ffmpeg.

python -m scripts.benchmarks.files_formats RECORDING...
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import numpy as np

import vad
from scripts.benchmarks.report import print_table
from vad.offline.scoring import block_truth

LOSSLESS = {
    "8 kHz.wav": "-ar 8000",
    "22 kHz float.wav": "-ar 22050 -c:a pcm_f32le",
    "44 kHz stereo.wav": "-ar 44100 -ac 2",
    "48 kHz 24 bits.flac": "-ar 48000 -sample_fmt s32",
    "one live channel of two.wav": "-af pan=stereo|c1=c0",
    "unclosed header.wav": "",
}
LOSSY = {"lossy.mp3": "", "lossy.m4a": "", "lossy.opus": "", "lossy.ogg": "", "lossy.webm": ""}


def convert(source: Path, target: Path, options: str = "") -> Path:
    command = ["ffmpeg", "-v", "error", "-y", "-i", str(source), *options.split(), str(target)]
    subprocess.run(command, check=True)
    return target


def agreements(recording: Path, folder: Path) -> dict[str, float]:
    """Return the share of blocks on which each copy agrees with the recording.

    A lossy copy is held against its own decoding, because the codec changes the sound.
    """
    blocks = len(vad.probabilities(recording))
    shares = {}
    for name, options in (LOSSLESS | LOSSY).items():
        copy = convert(recording, folder / name, options)
        if name.startswith("unclosed"):
            before, marker, after = copy.read_bytes().partition(b"data")
            copy.write_bytes(before + marker + bytes(4) + after[4:])
        original = convert(copy, folder / "decoded.wav") if name in LOSSY else recording
        found, expected = (block_truth(vad.detect(path), blocks) for path in (copy, original))
        shares[name] = float(np.mean(found == expected))
    return shares


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="+", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        results = [agreements(path, Path(folder)) for path in parser.parse_args().recordings]
    shares = {name: [result[name] for result in results] for name in results[0]}
    print_table(
        ["saved as", "blocks that agree, mean", "worst recording"],
        ([name, f"{np.mean(each):.1%}", f"{min(each):.1%}"] for name, each in shares.items()),
    )


if __name__ == "__main__":
    main()
