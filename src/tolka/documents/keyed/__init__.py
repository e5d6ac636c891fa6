"""Files of a program's messages. Their keys let an earlier translation be merged with a new source."""
