"""Python runs this in every process that a test starts, so that a warning from our code is an error there too."""

import warnings

warnings.filterwarnings("error", module=r"(eventalign|resources|\w+_assets)(\.|$)")
