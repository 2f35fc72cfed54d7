"""What a shell command names, worked out without running any of it.

It may name too much, which costs a read, and says what it could not work out. It is Python and
bounded, because it runs inside the recorder on text that a model wrote.

PowerShell and cmd are parsed into the commands that sh would need, as `rm -r a` for `rd /s a`, so
all that comes after the parsers is the same for the three.

words        commands and words, as every parser gives them
syntax       the parser for sh
powershell   the parser for PowerShell
cmdlets      PowerShell's commands in sh's terms
cmd          the parser for cmd, and its own commands in sh's terms
windows_programs  `robocopy` and the like, which any shell can start, in the same terms
shells       which parser reads a text, and the text that one shell hands to another
arguments    a program's arguments as options and operands
expanding    a word as the strings that it stands for: variables, braces, globs
programs     what each known program does to its arguments
losses       which of those it removes, overwrites or moves away
flows        where each known program sends the content of its files
reading      the programs that only read or test
reach        what a program may change besides the files that it names
patches      the paths in a patch that is about to be applied
targets      all of that, along a command line
cues         the words that a command needs in order to move, copy or write, to spare it the parser
credentials  whether a command line opens a credential file
pushes       whether it overwrites or deletes what is on a git remote
status       what a command line's exit status is evidence of
summaries    what the output of tests says of how they went
verdicts     passed, failed or unknown, from the status and the output together
"""
