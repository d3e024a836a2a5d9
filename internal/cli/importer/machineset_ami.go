package importer

import (
	"slices"

	infrav1 "github.com/capw-project/cluster-api-provider-windows/api/infrastructure/v1alpha1"
)

// amiSelector takes the owners from the filters, since a MachineSet has no other place for them.
func amiSelector(ami *value) *infrav1.AMISelector {
	selector := &infrav1.AMISelector{}
	for _, filter := range ami.get("filters").items() {
		name, values := filter.get("name").text(), filter.get("values").texts()
		if selector.Owners == nil && (name == "owner-id" || (name == "owner-alias" && slices.Equal(values, []string{"amazon"}))) {
			selector.Owners = values
		} else {
			selector.Filters = append(selector.Filters, infrav1.AWSFilter{Name: name, Values: values})
		}
	}
	if len(selector.Owners) == 0 {
		ami.refuse("an image is looked up only by filters that include owner-id, or anyone's could match; add that filter, or write its id")
		return nil
	}
	return selector
}
