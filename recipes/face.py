"""Convert Google's MediaPipe face detector and landmark network to model_store/face/*.onnx.

    python -m recipes.face

Needs npm, and Python 3.11 or 3.12 for TensorFlow, which goes into a throwaway environment.
"""

import hashlib
import subprocess
import sys
import tarfile
import tempfile
import venv
import zipfile
from pathlib import Path

import onnx

from mien.core.manifest import reseal
from recipes import onnx_rewrites as rewrites

OUT = Path("model_store/face")
CONVERTER = ["tensorflow-cpu==2.17.1", "tf-keras==2.17.0", "onnx==1.17.0", "tf2onnx==1.17.0", "setuptools"]
DETECTOR_SHA256 = "99bf9494d84f50acc6617d89873f71bf6635a841ea699c17cb3377f9507cfec3"
LANDMARKS_SHA256 = "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"


def download_detector(work: Path) -> bytes:
    subprocess.run(["npm", "pack", "@mediapipe/face_detection@0.4.1657300184"], cwd=work, check=True)
    with tarfile.open(next(work.glob("*.tgz"))) as package:
        return package.extractfile("package/face_detection_full_range.tflite").read()


def download_landmarks(work: Path, python: Path) -> bytes:
    subprocess.run([python, "-m", "pip", "download", "--no-deps", "mediapipe==0.10.21"], cwd=work, check=True)
    with zipfile.ZipFile(next(work.glob("*.whl"))) as wheel:
        return wheel.read("mediapipe/modules/face_landmark/face_landmark.tflite")


def convert(tflite: bytes, sha256: str, work: Path, python: Path) -> rewrites.Graph:
    if hashlib.sha256(tflite).hexdigest() != sha256:
        sys.exit(f"The downloaded model is not the pinned one ({sha256}).")
    source, target = work / "model.tflite", work / "model.onnx"
    source.write_bytes(tflite)
    options = ["--tflite", source, "--opset", "13", "--output", target]
    subprocess.run([python, "-m", "tf2onnx.convert", *options], check=True)
    return rewrites.Graph(onnx.load(target))


def fast_detector(graph: rewrites.Graph) -> onnx.ModelProto:
    rewrites.take_grey_bytes(graph, low=-1, high=1)
    rewrites.accept_any_size(graph)
    rewrites.fill_channel_blocks(graph)
    boxes, scores = (node.output[0] for node in graph.convolutions()[-2:])
    return graph.export([1, 1, "height", "width"], {"boxes": boxes, "scores": scores})


def fast_landmarks(graph: rewrites.Graph) -> onnx.ModelProto:
    rewrites.take_grey_bytes(graph, low=0, high=1)
    rewrites.pad_by_convolution(graph)
    rewrites.prelu_by_convolution(graph)
    return graph.export([1, 1, 192, 192], {"mesh": "conv2d_21", "presence": "conv2d_31"})


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        venv.create(work / "env", with_pip=True)
        python = work / "env/bin/python"
        subprocess.run([python, "-m", "pip", "install", "--quiet", *CONVERTER], check=True)
        detector = convert(download_detector(work), DETECTOR_SHA256, work, python)
        landmarks = convert(download_landmarks(work, python), LANDMARKS_SHA256, work, python)
    onnx.save(fast_detector(detector), OUT / "detector.onnx")
    onnx.save(fast_landmarks(landmarks), OUT / "landmarks.onnx")
    reseal(OUT)


if __name__ == "__main__":
    main()
