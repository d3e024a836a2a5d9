package manifest

import (
	"context"
	"errors"
)

// errNoneOfOurs follows the name of a file.
var errNoneOfOurs = errors.New("holds no WindowsBootstrapConfig, WindowsMachine, template of either, or WindowsAttachedCluster; check that it is the right file")

// ValidateAny is Validate for a file that need have no object of our kinds.
func (f *File) ValidateAny(ctx context.Context) error {
	if _, err := f.Validate(ctx, ""); !errors.Is(err, errNoneOfOurs) {
		return err
	}
	return nil
}
