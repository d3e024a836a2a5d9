package importer

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1validation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"

	"github.com/capw-project/cluster-api-provider-windows/internal/workload/autoscaler"
)

// The cluster autoscaler learns what the nodes of an empty group would be from tags on AWS, and from annotations with
// Cluster API.
const (
	hintTag          = "k8s.io/cluster-autoscaler/node-template/"
	capacity         = autoscaler.Prefix
	autoscalerOption = "cluster.x-k8s.io/autoscaling-options-"
)

// hints are what the file tells the autoscaler beside the nodes' own labels and taints.
type hints struct {
	labels map[string]string
	taints []string
	// extended has the resources that have no annotation of their own.
	extended []resourceHint
}

type resourceHint struct {
	name, count string
	source      *value
}

var resourceAnnotations = map[string]string{"cpu": "cpu", "memory": "memory", "ephemeral-storage": "ephemeral-disk"}

// addHint takes a tag's key without its prefix.
func (d *draft) addHint(key string, tag *value) {
	switch kind, name, _ := strings.Cut(key, "/"); kind {
	case "label":
		d.addLabelHint(name, tag.text(), tag)
	case "taint":
		text, effect, _ := strings.Cut(tag.text(), ":")
		if !slices.Contains([]string{"NoSchedule", "PreferNoSchedule", "NoExecute"}, effect) || strings.Contains(name+text, ",") {
			tag.drop("the autoscaler reads only VALUE:EFFECT, such as true:NoSchedule")
		} else {
			d.hints.taints = append(d.hints.taints, name+"="+text+":"+effect)
		}
	case "resources":
		switch amount, err := resource.ParseQuantity(tag.text()); {
		case err != nil:
			tag.refuse("write a quantity, such as 9 or 80Gi")
		case name == "pods":
			d.Annotations[capacity+"maxPods"] = strconv.FormatInt(amount.Value(), 10)
		case resourceAnnotations[name] != "":
			d.Annotations[capacity+resourceAnnotations[name]] = tag.text()
		default:
			d.hints.extended = append(d.hints.extended, resourceHint{name, strconv.FormatInt(amount.Value(), 10), tag})
		}
	case "autoscaling-options":
		d.Annotations[autoscalerOption+name] = tag.text()
	default:
		tag.drop("the autoscaler has no such hint")
	}
}

func (d *draft) addLabelHint(key, text string, source *value) {
	for _, err := range metav1validation.ValidateLabels(map[string]string{key: text}, nil) {
		source.refuse("%s", err.ErrorBody())
	}
	// Pods that ask for the old group would have nodes made on which they cannot run.
	if isOldGroupLabel(key) {
		source.note("the label %s is not carried over: the pool's nodes do not have it", key)
		return
	}
	d.hints.labels[key] = text
}

// addCapacityAnnotation carries over what a MachineSet tells the autoscaler, which is the same program.
func (d *draft) addCapacityAnnotation(annotation *value) {
	items := strings.FieldsFunc(annotation.text(), func(r rune) bool { return r == ',' })
	switch annotation.Key {
	case capacity + "labels":
		for _, label := range items {
			key, text, _ := strings.Cut(label, "=")
			d.addLabelHint(key, text, annotation)
		}
	case capacity + "taints":
		d.hints.taints = append(d.hints.taints, items...)
	default:
		d.Annotations[annotation.Key] = annotation.text()
	}
}

// describeNodes keeps the hints that the manager cannot work out from the pool's templates.
func (d *draft) describeNodes() {
	d.AddHints(d.hints.labels, d.hints.taints)
	for i, hint := range d.hints.extended {
		// There is one place for an extended resource: the autoscaler takes any name as the type of GPU.
		if i == 0 {
			d.Annotations[capacity+"gpu-type"], d.Annotations[capacity+"gpu-count"] = hint.name, hint.count
		} else {
			hint.source.drop("with Cluster API the autoscaler takes a hint for one extended resource; it knows of GPUs and pods' addresses without one, and for another keep a minSize of 1")
		}
	}
}
