package cloud

// Home is where a VM is. Credentials can come to lead elsewhere, and there every VM seems to be gone. An Azure VM needs
// none: each request names its subscription, and is refused if the credentials may not look there.
type Home struct {
	// Account is an AWS account's ID, or a vCenter's instance UUID.
	Account string `json:"account,omitempty"`
	// Reference is vCenter's own for the VM, by which one that is hidden from the user can be told from one that is gone.
	Reference string `json:"reference,omitempty"`
}

// Check is for a VM that was not found in an account. It fails if that is known to be the wrong one.
func (h Home) Check(kind, account string) error {
	if h.Account == "" || h.Account == account {
		return nil
	}
	return WrongAccount.Errorf("the VM is in %s %s, but %[1]s %[3]s answers; use the credentials and server that it was made with", kind, h.Account, account)
}

// HasOtherID is the error for a VM that has the Machine's provider ID and not its ID.
func (m *Machine) HasOtherID(id string) error {
	return Mismatch.Errorf("the VM %s exists, but its ID is %q and not %q", m.Spec.ProviderID, id, m.ID)
}
