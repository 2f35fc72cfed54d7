"""A random sequence of git commands, undone newest first, must retrace its steps."""

import random

from tests.store.repositories.shop import is_whole

BRANCHES = ["main", "feat", "x", "x/y", "z"]
COMMANDS = """
    echo {n} >> {file}
    echo {n} >> {file}; git add {file}
    echo {n} > {file}; git add -A; git commit -qm {n}
    echo {n} >> {file}; git add -A; git commit -qm {n}
    mkdir -p d; echo {n} > d/{file}; git add -N d
    git add -A
    git commit -qam {n}
    git commit --amend -qam {n}
    git rm -qf {file}
    git rm -q --cached {file}
    git mv {file} m{n}
    chmod +x {file}; git add {file}
    git reset -q
    git reset -q --hard
    git reset -q --hard HEAD~
    git reset -q --soft HEAD~
    git reset -q --keep {branch}
    git restore --staged --worktree {file}
    git clean -qfd
    git branch {branch}
    git branch -f {branch} HEAD~
    git branch -D {branch}
    git branch -M {branch}
    git branch -u main
    git checkout -q {branch}
    git checkout -qf {branch}
    git checkout -qB {branch}
    git checkout -q --detach HEAD~
    git checkout -q --orphan o{n}
    git tag t{n}
    git tag -fam {n} v1
    git tag -d v1
    git stash -q
    git stash -qu
    git stash pop -q
    git stash drop -q
    git stash clear
    git merge -q --no-edit {branch}
    git merge --abort
    git rebase -q {branch}
    git add -A; GIT_EDITOR=true git rebase --continue
    git rebase --abort
    git cherry-pick {branch}
    git revert --no-edit HEAD
    git notes add -fm {n}
    git update-index --assume-unchanged {file}
    git config user.name {n}
    git pack-refs --all; git branch -D {branch}
    rm -rf .git; git init -qb main {options}; git add .; git commit -qm {n}
""".strip().splitlines()


def retraces(shop, seed, length, options=""):
    chance, trail = random.Random(seed), []
    for n in range(length):
        words = {"file": chance.choice(["a", "f2", "f3", "g1"]), "branch": chance.choice(BRANCHES)}
        command = chance.choice(COMMANDS).strip().format(n=n, options=options, **words)
        was = shop.state()
        if id := shop.call(command):
            trail.append((command, id, was))
        else:
            assert shop.state() == was, command
    story = [command for command, _, _ in trail]
    while trail:
        if chance.random() < 0.4:
            shop.collect_garbage()
        command, id, was = trail.pop()
        plan = shop.project.undo(id, git=True)
        told = seed, story[: len(trail) + 1], plan
        assert is_whole(plan), told
        assert shop.state() == was, told
    shop.collect_garbage()
    shop.assert_sound()
