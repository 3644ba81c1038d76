"""`python -m pollenfast`: the same as the `pollenfast` command."""

import sys

from .cli import main

sys.exit(main())
