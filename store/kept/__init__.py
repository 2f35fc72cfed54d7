"""The objects of users' repositories, kept so that they outlive `git gc` and `rm -rf .git`."""
