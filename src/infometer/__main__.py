from infometer.cli.main import main

main()
