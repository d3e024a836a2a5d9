package main

import (
	"os"

	"github.com/spf13/cobra"
)

// flagVariables replace the addresses that capw would otherwise call by itself, for every command in a shell.
var flagVariables = map[string]string{
	"aws-endpoint":   "CAPW_AWS_ENDPOINT",
	"azure-endpoint": "CAPW_AZURE_ENDPOINT",
	"address-url":    "CAPW_ADDRESS_URL",
}

func applyEnvironment(command *cobra.Command, _ []string) error {
	for name, variable := range flagVariables {
		if flag, value := command.Flags().Lookup(name), os.Getenv(variable); flag != nil && !flag.Changed && value != "" {
			if err := flag.Value.Set(value); err != nil {
				return err
			}
		}
	}
	return nil
}
