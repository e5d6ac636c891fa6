import sys

from tolka.cli import main

sys.exit(main())
