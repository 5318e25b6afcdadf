"""Read an ONNX file with its weights, or say what is wrong with it."""

import os
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import ModelProto, external_data_helper

from crossgap.errors import CrossgapError

MAX_BYTES = 512 * 2**20

# A zip archive, and pickles of protocols 2 to 5. ONNX starts with its version field, 0x08.
_CHECKPOINT_STARTS = (b"PK\x03\x04", b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_CHECKPOINT_SUFFIXES = (".pkl", ".pickle", ".pt", ".pth", ".ckpt", ".zip")


def read_onnx(source: str | os.PathLike[str] | bytes | ModelProto) -> ModelProto:
    if isinstance(source, ModelProto):
        source = source.SerializeToString()
    if isinstance(source, bytes):
        return _with_weights(_parse(source, "The policy"), None)
    if not isinstance(source, str | os.PathLike):
        raise CrossgapError(
            f"The policy is a {type(source).__name__}, but an ONNX file is needed. Export it with "
            "torch.onnx.export, or with crossgap.policy.sb3.from_sb3 for Stable-Baselines3."
        )
    path = Path(source).expanduser()
    try:
        _check_size(path.stat().st_size)
        content = path.read_bytes()
    except OSError as error:
        raise CrossgapError(
            f"Cannot read the policy {path}: {error.strerror}. Give the path of an ONNX file."
        ) from error
    return _with_weights(_parse(content, str(path)), path.resolve().parent)


def _parse(content: bytes, name: str) -> ModelProto:
    _check_size(len(content))
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        model = ModelProto()
    if model.graph.output and model.opset_import:
        return model
    if content.startswith(_CHECKPOINT_STARTS) or name.endswith(_CHECKPOINT_SUFFIXES):
        raise CrossgapError(
            f"{name} is a pickle or a trainer's checkpoint. crossgap never opens those, since they "
            "can run code. Export the policy to ONNX with torch.onnx.export, or with "
            "crossgap.policy.sb3.from_sb3 for Stable-Baselines3."
        )
    if content.startswith(b"version https://git-lfs"):
        raise CrossgapError(f"{name} is a Git LFS pointer. Fetch the file with `git lfs pull`.")
    raise CrossgapError(
        f"{name} is cut off, or is not an ONNX file ({len(content)} bytes). "
        "Copy or export it again."
    )


def _with_weights(model: ModelProto, folder: Path | None) -> ModelProto:
    files = {
        entry.value
        for tensor in model.graph.initializer
        for entry in tensor.external_data
        if entry.key == "location"
    }
    if not files:
        return model
    listed = ", ".join(sorted(files)[:3])
    if folder is None:
        raise CrossgapError(f"The policy keeps its weights in {listed}. Pass its path instead.")
    try:
        _check_size(sum((folder / file).stat().st_size for file in files))
        external_data_helper.load_external_data_for_model(model, str(folder))
    except (OSError, ValueError, onnx.checker.ValidationError) as error:
        raise CrossgapError(
            f"The policy keeps its weights in {listed}, which is missing, cut off or unreadable "
            f"({error}). Copy that file whole into {folder}, beside the policy."
        ) from error
    return model


def _check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise CrossgapError(
            f"The policy takes {size >> 20} MB, and the limit is {MAX_BYTES >> 20} MB. "
            "Export the actor alone, without its critic or optimiser."
        )
