"""What every command loads before it changes a home. The fork server loads it once for all of them."""

import os

import alembic.command  # noqa: F401

import eventalign.orchestration.runs  # noqa: F401
from alignment_assets.vectors.topics import topic_vectors
from resources.settings import Settings

os.environ["TOKENIZERS_PARALLELISM"] = "false"  # its threads would not survive a fork
topic_vectors(Settings.model_fields["text_model"].default, [["fire"]])
