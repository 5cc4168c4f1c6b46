from pansr_core.cli.main import main

main()
