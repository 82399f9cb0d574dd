"""Functions that fail in a worker, as ours might."""

import errno
import io
import os
import warnings


def misspelt(path):
    return path.sufix


def off_by_one(_):
    return [][0]


def wrong_keyword(_):
    import av

    av.open(io.BytesIO(), metadata_errors="replace")


def missing_library(_):
    import no_such_library  # noqa: F401


def warning(_):
    warnings.warn_explicit(
        "outdated", DeprecationWarning, "stills.py", 1, "preprocessing_assets.sources.pictures.stills"
    )


def full_disk(_):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def missing_model(_):
    os.stat("/no/such/model.onnx")  # noqa: PTH116
