"""A sentence-transformers model as one torch module, and as an 8-bit ONNX graph. Importing this takes seconds."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from sentence_transformers import SentenceTransformer


class Pooled(torch.nn.Module):
    """Token ids to a vector, through the model's own pooling."""

    def __init__(self, folder: Path, attention: str | None = None) -> None:
        super().__init__()
        options = {"attn_implementation": attention, "dtype": torch.float32}
        self.model = SentenceTransformer(str(folder), device="cpu", local_files_only=True, model_kwargs=options)
        self.eval()

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model({"input_ids": ids, "attention_mask": mask})["sentence_embedding"]


def export(folder: Path, graph: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    ids, mask = torch.ones((2, 2, 8), dtype=torch.int64)
    mask[1, 5:] = 0  # without padding in the example, the mask would be left out of the graph
    with TemporaryDirectory(dir=graph.parent) as temporary:
        full, small = Path(temporary, "full.onnx"), Path(temporary, "small.onnx")
        axes = {"ids": [0, 1], "mask": [0, 1], "vectors": [0]}
        names = {"input_names": ["ids", "mask"], "output_names": ["vectors"]}
        torch.onnx.export(Pooled(folder, "eager"), (ids, mask), full, dynamo=False, dynamic_axes=axes, **names)
        # Weights of seven bits cannot overflow on processors without VNNI; a scale for each channel makes up for it.
        quantize_dynamic(full, small, per_channel=True, reduce_range=True)
        small.replace(graph)


if __name__ == "__main__":
    export(*map(Path, sys.argv[1:]))
