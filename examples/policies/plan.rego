# A policy for conftest: containers have a memory limit, and production deletes no claim.
#
# kubewright plan --policy "conftest test --policy examples/policies --parser json --no-color --quiet -"
package main

deny contains message if {
	some change in input.changes
	some container in change.manifest.spec.template.spec.containers
	not container.resources.limits.memory
	message := sprintf("%s %s: the container %s has no memory limit", [change.kind, change.name, container.name])
}

deny contains message if {
	endswith(input.stack, "/prod")
	some change in input.changes
	change.kind == "PersistentVolumeClaim"
	change.action in {"delete", "replace"}
	message := sprintf("the claim %s may not be deleted in production", [change.name])
}
