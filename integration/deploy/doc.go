// Package deploy follows the manual's guides to deploying on MiniStack, with the make
// targets, the CDK CLI and the AWS CLI that a user runs. `make test-deploy` installs
// those and runs it. It leaves MiniStack's log in build/test-deploy.
package deploy
