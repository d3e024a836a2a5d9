package command

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/capw-project/cluster-api-provider-windows/internal/cli/manifest"
	"github.com/capw-project/cluster-api-provider-windows/internal/directory"
)

// directoryFlags name a domain controller and a login.
type directoryFlags struct{ url, caFile, username, passwordFile string }

func (f *directoryFlags) addTo(command *cobra.Command, aboutURL, user string) {
	flags := command.Flags()
	flags.StringVar(&f.url, "url", "", "A domain controller, such as ldaps://dc1.corp.example. "+aboutURL)
	flags.StringVar(&f.caFile, "ca-file", "", "With --url, the CA of its certificate, in PEM. Default: this computer's.")
	flags.StringVar(&f.username, "username", "", "With --url, "+user+", as name@domain.")
	flags.StringVar(&f.passwordFile, "password-file", "", "With --url, a file with that user's password, or - for standard input.")
	command.MarkFlagsRequiredTogether("url", "username", "password-file")
}

// access is nil unless the flags name a directory.
func (f *directoryFlags) access(command *cobra.Command) (*directory.Access, error) {
	if f.url == "" {
		if f.caFile+f.username != "" {
			return nil, errors.New("--ca-file and --username go with --url; add that, or remove them")
		}
		return nil, nil
	}
	file, err := manifest.ReadText(f.passwordFile, command.InOrStdin())
	if err != nil {
		return nil, fmt.Errorf("--password-file: %w", err)
	}
	access := &directory.Access{URL: f.url, Username: f.username, Password: strings.Trim(string(file), "\n"), Login: "--username or --password-file"}
	// A wrong try counts towards locking the user out.
	if access.Password == "" || strings.Contains(access.Password, "\n") {
		return nil, errors.New("--password-file: it must hold one line, the password")
	}
	if f.caFile != "" {
		if file, err = manifest.ReadText(f.caFile, command.InOrStdin()); err != nil {
			return nil, fmt.Errorf("--ca-file: %w, in PEM", err)
		}
		access.CA = directory.Certificates(file)
	}
	return access, nil
}
