"""Sources of audio: file, pipe and microphone."""
