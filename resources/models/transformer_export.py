"""A sentence-transformers model as one torch module, and as an 8-bit ONNX graph. Importing this takes seconds."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from sentence_transformers import SentenceTransformer


class SentenceEncoder(torch.nn.Module):
    """Token ids to a vector, through the model's own pooling."""

    def __init__(self, folder: Path, attention: str | None = None) -> None:
        super().__init__()
        options = {"attn_implementation": attention, "dtype": torch.float32}
        self.model = SentenceTransformer(str(folder), device="cpu", local_files_only=True, model_kwargs=options)
        self.eval()

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        return self.model({"input_ids": ids, "attention_mask": mask})["sentence_embedding"]


class _GivenEmbeddings(torch.nn.Module):
    """Stands in for the table of token embeddings, and returns the rows that the caller looked up."""

    rows: torch.Tensor

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.rows


class _WithoutTable(torch.nn.Module):
    """The table is most of a multilingual model's weights, and exporting it would take gigabytes."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.encoder, self.given = SentenceEncoder(folder, "eager"), _GivenEmbeddings()
        backbone = self.encoder.model.transformers_model
        self.width = backbone.get_input_embeddings().embedding_dim
        backbone.set_input_embeddings(self.given)
        self.eval()

    def forward(self, ids: torch.Tensor, mask: torch.Tensor, embeddings: torch.Tensor) -> torch.Tensor:
        self.given.rows = embeddings
        return self.encoder(ids, mask)


def export(folder: Path, graph: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    model = _WithoutTable(folder)
    ids, mask = torch.ones((2, 2, 8), dtype=torch.int64)
    mask[1, 5:] = 0  # without padding in the example, the mask would be left out of the graph
    example = {"ids": ids, "mask": mask, "embeddings": torch.ones((*ids.shape, model.width))}
    with TemporaryDirectory(dir=graph.parent) as temporary:
        full, small = Path(temporary, "full.onnx"), Path(temporary, "small.onnx")
        axes = {name: [0, 1] for name in example} | {"vectors": [0]}
        names = {"input_names": list(example), "output_names": ["vectors"]}
        torch.onnx.export(model, tuple(example.values()), full, dynamo=False, dynamic_axes=axes, **names)
        # Weights of seven bits cannot overflow on processors without VNNI; a scale for each channel makes up for it.
        quantize_dynamic(full, small, per_channel=True, reduce_range=True)
        small.replace(graph)


if __name__ == "__main__":
    export(*map(Path, sys.argv[1:]))
