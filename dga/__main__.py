from dga.cli import main

main()
