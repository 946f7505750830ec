// Package deploy holds what runs knnpipe unattended: a crontab line, Kubernetes manifests and the
// release script. Its tests treat the built program as a scheduler or a failing machine would.
package deploy
