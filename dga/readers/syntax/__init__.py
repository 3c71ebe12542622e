"""One parser for each syntax: tables, Zeek, JSON, text logs, blocklists and feed documents."""
