from clustering.cli import main

main()
