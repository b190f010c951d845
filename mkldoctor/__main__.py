from mkldoctor.cli import main

main(prog_name="mkldoctor")
