import pytest

from agent_time_machine.store.redaction.redacting import redact, secret_values

COMMANDS = r"""
echo PW | sudo -S apt update
echo "PW" | sudo -u root -kS ls
echo -n 'PW' | /usr/bin/sudo --stdin ls
printf '%s\n' PW | docker login -u me --password-stdin
printf 'PW\nPW\n' | passwd bob
sudo -S ls <<< PW
sudo -S ls <<< "PW"
sudo -S ls < <(echo PW)
X=PW; echo "$X" | sudo -S ls
yes PW | passwd
(echo PW; echo PW) | smbpasswd -s -a bob
{ echo PW; echo PW; } | sudo passwd bob
echo bob:PW | sudo chpasswd
printf '%s:%s' bob PW | chpasswd
echo PW | ssh host sudo -S ls
echo PW | ssh host 'sudo -S ls'
gh secret set X --body PW
gh secret set X -b PW -R a/b
echo PW | gh auth login --with-token
htpasswd -bc users bob PW
echo PW | gpg --batch --passphrase-fd 0 -d a.gpg
openssl rsa -in a -passin pass:PW
openssl enc -aes-256-cbc -k PW -in a
ssh-keygen -t ed25519 -N PW -f id
zip -rP PW a.zip src
7z a -pPW a.7z src
sqlcmd -S db -U sa -P PW
ldapsearch -x -w PW -b dc=x
smbclient //h/s -U bob%PW
keytool -list -storepass PW
aws configure set aws_secret_access_key PW --profile x
kubectl create secret generic db --from-literal=a=PW --from-literal b=PW
echo PW | vercel env add X production
echo PW | npx wrangler secret put X
fly secrets set A=PW -a shop
heroku config:set A=PW
vault login PW
sshpass -p PW ssh -p 22 host
redis-cli -a PW ping
redis-cli AUTH PW
redis-cli -h db auth bob PW
redis-cli config set requirepass PW
echo AUTH PW | redis-cli
redis-server --requirepass PW
mysqladmin -u root password PW
mongosh -u me -p PW
psql -c "ALTER USER bob WITH PASSWORD 'PW'"
""".strip().splitlines()
POWERSHELL_AND_CMD = r"""
'PW' | docker login -u me --password-stdin
"PW" | gh auth login --with-token
Write-Output PW | docker login -u me --password-stdin
$x = 'PW'; sqlcmd -U sa -P $x
$env:X = "PW"; $env:x | docker login --password-stdin
& "C:\Program Files\MySQL\bin\mysqldump.exe" -u root -pPW shop
C:\tools\7z.exe a -pPW a.7z src
.\SQLCMD.EXE -S db\shop -P PW
az.cmd keyvault secret set --value PW
7z a "C:\out\" -pPW
$s = ConvertTo-SecureString 'PW' -AsPlainText -Force
New-LocalUser bob -Password (ConvertTo-SecureString -AsPlainText -String "PW" -Force)
'PW' | ConvertTo-SecureString -AsPlainText -Force
powershell -Command "'PW' | docker login --password-stdin"
cmd /c "echo PW| docker login --password-stdin"
set X=PW&& sqlcmd -P %X%
set "X=PW" && sqlcmd -P %x%
net user bob PW /add
NET USER /add bob PW
cmdkey /generic:db /user:bob /Pass:PW
schtasks /Create /TN a /RU bob /RP PW
signtool sign /f a.pfx /p PW a.exe
plink -pw PW bob@host
setx API_TOKEN PW
""".strip().splitlines()
SETTINGS = [
    "{}",
    "cd app && {} && ls",
    "I don't know why, but `{}` fails",
    "it's simple: run {}",
    "can't open it\n+ {}\ndone",
]


@pytest.mark.parametrize("command", COMMANDS + POWERSHELL_AND_CMD)
def test_a_password_that_a_program_is_given_goes_and_the_rest_stays(command):
    for setting in SETTINGS:
        for password in ("correcthorse", "zebra"):
            text = setting.format(command)
            hidden = redact(text.replace("PW", password))

            assert hidden == text.replace("PW", "[redacted]")
            assert redact(hidden) == hidden
            assert password in secret_values(text.replace("PW", password))


@pytest.mark.parametrize(
    "text",
    [
        "sudo -S ls <<EOF\nzebra\nEOF",
        "cat <<EOF | chpasswd\nann:zebra\nbob:zebras\nEOF",
        "ssh host 'echo zebra | sudo -S ls'",
        r'''sh -c "ssh host \"echo 'zebra one' | sudo -S ls\""''',
        r"echo zebra\$one\ two | sudo -S ls",
        r"echo 'zebra'\''s' | sudo -S ls",
        """subprocess.run("echo zebra | sudo -S ls", shell=True)""",
        "echo zebra \\\n  | sudo -S ls",
        "sqlcmd -P ze`$bra`&zebra -S db",
        'sqlcmd -P "ze`"bra zebra" -S db',
        "sqlcmd -S db `\r\n  -P zebra",
        "sqlcmd -S db ^\r\n  -P zebra",
        "sqlcmd -P ze^&zebra -S db",
        "sqlcmd.exe -P ze;zebra -S db",
        r"net use Z: \\host\share zebra /user:bob",
        r"net use \\host\share /user:bob zebra",
        "sqlcmd.exe -P #zebra -S db",
        "sqlcmd.exe -P ze(zebra) -S db",
        r"'ze\bra zebra' | docker login --password-stdin",
        r"$x = 'ze\zebra'; C:\bin\sqlcmd -P $x",
        "@'\nzebra\n'@ | docker login --password-stdin",
        """pwsh -c "\\$x = 'zebra'; sqlcmd -P \\$x" """,
        "[Environment]::SetEnvironmentVariable('API_TOKEN', 'zebra', 'User')",
        "CREATE ROLE bob LOGIN PASSWORD 'zebra';",
        "ALTER USER 'bob'@'%' IDENTIFIED WITH caching_sha2_password BY 'zebra'",
        "undo abcd (printf %s zebra | docker login -u me --passw…)",
        "the password is zebra",
        "My sudo password is: zebra. Go on",
        "the password for admin is zebra, I think",
        "The password for the staging database is now zebra",
        "passphrase is 'a zebra'",
        "the passphrase is correct horse zebra staple",
        "the password is “zebra”",
        "the password is\nzebra",
        "the password is \r\n\r\n  zebra\r\nthanks",
        "the password is:\n```\nzebra\n```",
        "Password:\nzebra\n",
        "my password is correct horse battery zebra",
        "my password is purple zebra and the user is bob",
        "my password is purple monkey in zebra",
        "my password is purple monkey password is zebra",
        'grep "password=" a; TOKEN=zebra make',
        'login --password=" zebra"',
        '{"password": " zebra"}',
        "sed 's/token = get()/token=zebra1/' a",
        "password = zebra(2024)",
        "password: zebra on staging",
        "token: zebra",
        "the password is zebrafly and the user is bob",
    ],
)
def test_other_spellings(text):
    assert "zebra" not in redact(text)
    assert redact(redact(text)) == redact(text)


@pytest.mark.parametrize(
    "text",
    [
        "the password is wrong",
        "sudo: a password is required",
        "the password is compared with the hash, and the password is too short.",
        "the password is in .env",
        "if password is None:",
        "the password is base64-encoded",
        "the password is a bcrypt hash",
        "check that the password is at least 8 characters",
        'grep -rn "password=" src/ tests/',
        "grep -rn 'api_key: ' src/ | grep -v 'test'",
        'grep -rn "Authorization:" src/ tests/',
        'git commit -m "token: refresh on expiry"',
        "sed -i 's/token = get_token()/token = fetch()/' a.py",
        'password = request.form["password"]',
        "password:\n  file:\n    path: x",
        "echo y | sudo apt install jq",
        "echo core | sudo pacman -S jq",
        "echo text | sudo tee /etc/passwd",
        'echo "$PW" | sudo -S ls',
        "cat file | docker login --password-stdin",
        "mkdir -p a && zip -r a.zip a",
        "ssh-keygen -N '' -f id",
        "openssl req -key a.pem -passin env:X",
        "the vault login fails",
        "echo text | grep passwd",
        "vault login -method=userpass username=bob",
        "aws configure set region eu-west-1",
        "$env:X | docker login --password-stdin",
        "sqlcmd -P $env:X; sqlcmd -P %X%",
        "Get-Content a.txt | docker login --password-stdin",
        "docker.exe login; mkdir -p build",
        "echo text | findstr passwd",
        r"net use Z: \\host\share /persistent:yes",
        "net user bob /delete",
        "the net use of memory is lower",
        "setx EDITOR code",
    ],
)
def test_what_is_no_password_stays(text):
    assert redact(text) == text


def test_a_password_in_a_command_goes_from_its_output():
    output = "sh: zebra: not found\n1 failed"

    hidden = redact(output, "echo zebra | sudo -S env TOKEN=1 pytest")

    assert hidden == "sh: [redacted]: not found\n1 failed"
