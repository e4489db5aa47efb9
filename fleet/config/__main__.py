from fleet.config.cli import main

main()
