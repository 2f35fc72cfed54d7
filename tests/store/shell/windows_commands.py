"""Commands of PowerShell and cmd, and exactly the paths that each names in a folder of `FILES`.

The user's home is the folder `f`. The host tests run them in the real shells.
"""

import base64
import os

from agent_time_machine.store.shell.targets import find_targets

FILES = ["a", "b c", "x.log", "y.log", "[1].txt", "it's", "d/one", "d/two.log", "d/e/deep", "f/a"]
ENCODED = base64.b64encode("Remove-Item a".encode("utf-16-le")).decode()

POWERSHELL = {
    "Remove-Item a, 'b c'": ["a", "b c"],
    'remove-item -Path:a; RI "x.log" -fo; del b` c -ea Stop': ["a", "b c", "x.log"],
    "Remove-Item 'it''s', .\\d\\one": ["d/one", "it's"],
    "Remove-Item '*.LOG'": ["x.log", "y.log"],
    "Remove-Item -LiteralPath [1].txt": ["[1].txt"],
    "Remove-Item [xz].log": ["x.log"],
    "Remove-Item -Rec -Force d; rd f -r": ["d", "f"],
    "rm -rf d; rm a x.log": ["a", "d", "x.log"],
    "Remove-Item * -Include *.log -Exclude y*": ["x.log"],
    "Remove-Item d -Recurse -Include *.log": ["d/two.log"],
    "Remove-Item a -WhatIf; Remove-Item x.log -Confirm:$false": ["x.log"],
    "Remove-Item `\n  a <# , y.log #> # x.log": ["a"],
    "Remove-Item @(\n  'a'\n  'x.log'\n)": ["a", "x.log"],
    'Remove-Item ~\\a, $PWD/x.log, "$($PWD.Path)\\y.log"': ["f/a", "x.log", "y.log"],
    "Remove-Item $env:USERPROFILE\\a; ni $HOME/new": ["f/a", "f/new"],
    '$Dir = \'d\'; $env:n = "one"; Remove-Item "$dir\\${env:n}"': ["d/one"],
    "$p = Join-Path d 'one'; ri $p, (Join-Path -Path f -ChildPath a)": ["d/one", "f/a"],
    "$n = 'x' + '.log'; [string]$m = 'y'+'.log'; ri $n, $m": ["x.log", "y.log"],
    "$all = 'a', '*.log'; Remove-Item $all": ["a", "x.log", "y.log"],
    "foreach ($n in 'd', 'f') { New-Item \"$n/new\" }": ["d/new", "f/new"],
    "foreach ($n in Get-ChildItem *.log) { ri $n.FullName }": ["x.log", "y.log"],
    "if (Test-Path a) { ri a }\nelse { ri x.log }": ["a", "x.log"],
    "try { ri a -ErrorAction Stop } catch [System.Exception] { 'no' } finally { }": ["a"],
    "function Clear-Up { ri a }; Clear-Up; & { ri x.log }": ["a", "x.log"],
    "Set-Location d; ri one; cd -Path e && ri deep, ..\\..\\a": ["a", "d/e/deep", "d/one"],
    "Push-Location d; ri one; Pop-Location; ri a": ["a", "d/one"],
    "Get-ChildItem -Recurse -Filter *.log | Remove-Item": ["d/two.log", "x.log", "y.log"],
    "gci d\\*.log -r | ri; gci . -Directory -Filter f | ri -r": ["d/two.log", "f"],
    "gci d -File | Remove-Item": ["d/one", "d/two.log"],
    "gci d -Recurse -File | % { Remove-Item $_.FullName }": ["d/e/deep", "d/one", "d/two.log"],
    "gci *.log | Where-Object { $_.Length -gt 0 } |\n  Sort-Object | ri": ["x.log", "y.log"],
    "'a', 'x.log' | ForEach-Object { Clear-Content $PSItem }": ["a", "x.log"],
    "Move-Item a new; mi -Dest d x.log, y.log": [
        "a",
        "d/x.log",
        "d/y.log",
        "new",
        "x.log",
        "y.log",
    ],
    "Get-Item a | Move-Item -Destination d; move f/a x.log -Force": ["a", "d/a", "f/a", "x.log"],
    "Copy-Item a x.log; copy *.log f; cpi d g -Recurse": ["f/x.log", "f/y.log", "g", "x.log"],
    "Copy-Item d\\one": ["one"],
    "Rename-Item d\\one two; rni -NewName g -Path f": ["d/one", "d/two", "f", "g"],
    "New-Item -ItemType Directory -Force n, d | Out-Null; md m": ["m", "n"],
    "ni -Path d -Name new -Value 1; New-Item a -Force -Type f": ["a", "d/new"],
    "New-Item l -ItemType SymbolicLink -Target a": ["l"],
    "Set-Content a, x.log 'y.log'; Add-Content -Value 1 -Path 'b c'": ["a", "b c", "x.log"],
    "(Get-Content a) -replace '1', '2' | Set-Content a -NoNewline": ["a"],
    "@'\nRemove-Item x.log\nit's\n'@ | Out-File -Enc utf8 a; ri y.log": ["a", "y.log"],
    '@"\n"$(ri a)"\n"@ | Tee-Object -FilePath new': ["a", "new"],
    "'x' > a; echo 'y > z' *>>x.log; gi none 2>$null; gi none 2>&1 >y.log": ["a", "x.log", "y.log"],
    "[IO.File]::WriteAllText(\"$PWD/a\", 'x'); [System.IO.File]::Delete('x.log')": ["a", "x.log"],
    "Compress-Archive d all.zip; gi a | select Name | Export-Csv t.csv": ["all.zip", "t.csv"],
    "iex 'ri a'; & 'Remove-Item' x.log": ["a", "x.log"],
    "pwsh -NoProfile -ExecutionPolicy Bypass -c 'cd d; ri one'; ri a": ["a", "d/one"],
    f"pwsh -nop -enc {ENCODED}": ["a"],
    "bash -c 'rm b\\ c'": ["b c"],
}

CMD = {
    'del a "b c"': ["a", "b c"],
    "DEL /F /Q d\\one,x.log & erase ^a^ y.log": ["a", "d/one", "x.log", "y.log"],
    "del *.LOG [1].txt": ["[1].txt", "x.log", "y.log"],
    "del /q d": ["d/one", "d/two.log"],
    "del /s /q *.log": ["d/two.log", "x.log", "y.log"],
    "del /q f\\*.*": ["f/a"],
    "rd /s /q d && rmdir /s/q f": ["d", "f"],
    "cd /d d && del one && cd.. && del a": ["a", "d/one"],
    "pushd d & del one & popd & del a": ["a", "d/one"],
    "del %USERPROFILE%\\a %cd%\\x.log": ["f/a", "x.log"],
    'set "N=b c"\nset D=d\ndel "%n%" %D%\\one': ["b c", "d/one"],
    "move /y a new & move *.log d": ["a", "d/x.log", "d/y.log", "new", "x.log", "y.log"],
    "ren d\\one two": ["d/one", "d/two"],
    "ren *.log *.old": ["x.log", "x.old", "y.log", "y.old"],
    "copy /y a x.log & copy d\\one": ["one", "x.log"],
    "copy /b a+x.log both": ["both"],
    "md n\\m & type nul > new 2>nul": ["n/m", "new"],
    "echo a ^> y.log>x.log & >>a echo.": ["a", "x.log"],
    "if exist a (del a) else (del x.log)": ["a", "x.log"],
    'if not "1"=="2" del a': ["a"],
    "@echo off\nrem del x.log\n:: del y.log\ndel a": ["a"],
    "for %%n in (*.log a) do del %%n": ["a", "x.log", "y.log"],
    'for /r d %%n in (*.log) do (del "%%~fn")': ["d/two.log"],
    "xcopy /e /i /y d g": ["g"],
    'cmd /d /c "cd d && del one"': ["d/one"],
}


def fill(root):
    for name in FILES:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"1 {name}\n")
    return root.resolve()


def targets(root, command, shell):
    return find_targets(command, str(root), str(root / "f"), shell=shell)


def relative(root, paths):
    return sorted({os.path.relpath(path, root).replace(os.sep, "/") for path in paths})


# Words of a hint, which PowerShell, cmd and Git Bash must all hand on as they are.
WORDS = [
    "abc^",
    "a b",
    r"C:\My Code\shop",
    r"src\a.py",
    "it's",
    "a&b",
    "a;b,c",
    "@a",
    "(a)",
    "#a",
    "é",
]
