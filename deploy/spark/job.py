"""The cutline command as a file, which is what spark-submit takes."""

from cutline.cli import main

main()
