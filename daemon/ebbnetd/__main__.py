from ebbnetd.cli import main

main()
