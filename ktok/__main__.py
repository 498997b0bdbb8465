from ktok.cli.main import main

main(prog_name="ktok")
