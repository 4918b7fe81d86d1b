"""The fastest script that we can write to label a file with Silero, on one thread.

It uses the sequence model under onnxruntime, loads neither PyTorch nor our package, and checks
nothing.
"""

import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
import soxr

RATE, FRAME, CONTEXT = 16000, 512, 64
FRAMES_A_CALL = 256


class _NeverSeeking(soundfile.SoundFile):
    def seekable(self) -> bool:
        return False  # or soundfile seeks after each read, which is slow and corrupts MP3


def mono_blocks(path: str) -> Iterator[np.ndarray]:
    with _NeverSeeking(path) as file:
        dtype, scale = ("int16", 2**-15) if file.subtype == "PCM_16" else ("float32", 1)
        resampler = soxr.ResampleStream(file.samplerate, RATE, 1, quality="LQ")
        length = FRAMES_A_CALL * FRAME * file.samplerate // RATE
        while len(block := file.read(length, dtype, always_2d=True)):
            mixed = block[:, 0].astype(np.float32)
            for channel in block.T[1:]:
                mixed += channel
            mixed *= scale / file.channels
            yield mixed if file.samplerate == RATE else resampler.resample_chunk(mixed)


def probabilities(path: str) -> Iterator[float]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    package = Path(find_spec("silero_vad").origin).parent  # type: ignore[union-attr,arg-type]
    session = onnxruntime.InferenceSession(package / "data/silero_vad_16k_sequence.onnx", options)
    h = c = np.zeros((1, 1, 128), np.float32)
    pending = np.zeros(CONTEXT, np.float32)
    for block in mono_blocks(path):
        pending = np.concatenate([pending, block])
        if len(pending) >= CONTEXT + FRAME:
            frames = np.lib.stride_tricks.sliding_window_view(pending, CONTEXT + FRAME)[::FRAME]
            found, h, c = session.run(None, {"input": frames.copy(), "h": h, "c": c})
            pending = pending[len(frames) * FRAME :]
            yield from found.tolist()


def main() -> None:
    start, last_speech = None, 0.0
    for index, probability in enumerate(probabilities(sys.argv[1])):
        now = index * FRAME / RATE
        if probability >= (0.5 if start is None else 0.35):
            start, last_speech = now if start is None else start, now + FRAME / RATE
        elif start is not None and now - last_speech >= 0.3:
            print(f"{start:.3f}\t{last_speech:.3f}\tspeech")
            start = None
    if start is not None:
        print(f"{start:.3f}\t{last_speech:.3f}\tspeech")


if __name__ == "__main__":
    main()
