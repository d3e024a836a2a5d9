package rig

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/uuid"
)

// environment is what a kubelet would give a Deployment's container.
func environment(deployment *appsv1.Deployment) ([]string, error) {
	pod := map[string]string{
		"metadata.namespace": deployment.Namespace, "metadata.name": deployment.Name + "-" + rand.String(5), "metadata.uid": string(uuid.NewUUID()),
	}
	var env []string
	for _, variable := range deployment.Spec.Template.Spec.Containers[0].Env {
		value := variable.Value
		if from := variable.ValueFrom; from != nil {
			if from.FieldRef == nil || pod[from.FieldRef.FieldPath] == "" {
				return nil, fmt.Errorf("the rig cannot fill in %s of Deployment %s", variable.Name, deployment.Name)
			}
			value = pod[from.FieldRef.FieldPath]
		}
		env = append(env, variable.Name+"="+value)
	}
	return env, nil
}
