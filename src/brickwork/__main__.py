from brickwork.cli import main

main()
