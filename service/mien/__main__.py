from mien.commands import main

main()
