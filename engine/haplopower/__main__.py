from haplopower.cli.main import main

main()
