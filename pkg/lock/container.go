package lock

import (
	"strings"

	"github.com/ghaw/gh-aw/pkg/tree"
)

// sandboxOptions lift what Docker does to keep a container from making namespaces and mounting /proc in them.
// Steps gain nothing by it, since the runner hands every job container its Docker socket.
const sandboxOptions = "--cap-add SYS_ADMIN --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined"

// agentContainer returns the workflow's container, with the options that the sandbox needs to start in it.
func agentContainer(declared *tree.Node) *tree.Node {
	if declared == nil || declared.Is(tree.NullKind) {
		return nil
	} else if declared.IsScalar() {
		declared = tree.Map(tree.F("image", declared))
	}
	return declared.With("options", tree.String(strings.TrimSpace(sandboxOptions+" "+declared.Get("options").Text())))
}
