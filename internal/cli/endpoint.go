package cli

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcptack/mcptack/internal/mcp/transport"
)

// endpointFlags name one server directly: a remote one by flags, or a local one by the words after --.
type endpointFlags struct {
	url, urlEnv, transport, bearerEnv string
	headers, headerEnvs               []string
}

func (f *endpointFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "the `URL` of a remote server")
	flags.StringVar(&f.urlEnv, "url-env", "", "take the URL from this `VARIABLE`")
	flags.StringArrayVar(&f.headers, "header", nil, "send this header, as `NAME:VALUE`")
	flags.StringArrayVar(&f.headerEnvs, "header-env", nil,
		"send a header whose value is in a variable, as `NAME=VARIABLE`")
	flags.StringVar(&f.bearerEnv, "bearer-env", "", "send the token in this `VARIABLE` as the Authorization header")
	flags.StringVar(&f.transport, "transport", "", "`http|sse` (default: try both)")
}

// resolve returns nil if no server is named. Its errors quote no value, which may be a secret.
func (f *endpointFlags) resolve(cmd *cobra.Command, args []string) (*transport.Endpoint, error) {
	if len(args) > 0 && cmd.ArgsLenAtDash() != 0 {
		const advice = "a server's command goes after --, and a file after its flag"
		return nil, usageError(cmd, "unexpected %q: %s", args[0], advice)
	}
	return f.resolveCommand(cmd, args)
}

// resolveCommand is resolve for only the words after --.
func (f *endpointFlags) resolveCommand(cmd *cobra.Command, args []string) (*transport.Endpoint, error) {
	remote := f.url != "" || f.urlEnv != ""
	switch {
	case len(args) == 0 && cmd.ArgsLenAtDash() >= 0:
		return nil, usageError(cmd, "no command follows --")
	case remote && len(args) > 0, f.url != "" && f.urlEnv != "":
		return nil, usageError(cmd, "give one of --url, --url-env, or a command after --")
	case remote:
		return f.remote(cmd)
	case len(f.headers)+len(f.headerEnvs) > 0, f.transport+f.bearerEnv != "":
		return nil, usageError(cmd, "--header, --header-env, --bearer-env and --transport go with --url")
	case len(args) > 0:
		return &transport.Endpoint{Command: args[0], Args: args[1:]}, nil
	}
	return nil, nil
}

func (f *endpointFlags) remote(cmd *cobra.Command) (*transport.Endpoint, error) {
	endpoint := &transport.Endpoint{URL: f.url, Transport: transport.Kind(f.transport), Header: http.Header{}}
	if f.transport != "" && endpoint.Transport != transport.HTTP && endpoint.Transport != transport.SSE {
		return nil, usageError(cmd, "--transport must be http or sse")
	}
	if f.urlEnv != "" {
		if endpoint.URL = os.Getenv(f.urlEnv); endpoint.URL == "" {
			return nil, fmt.Errorf("the variable %s, named by --url-env, is not set", f.urlEnv)
		}
	}
	if f.bearerEnv != "" {
		token := os.Getenv(f.bearerEnv)
		if token == "" {
			return nil, fmt.Errorf("the variable %s, named by --bearer-env, is not set", f.bearerEnv)
		}
		endpoint.Header.Set("Authorization", "Bearer "+token)
	}
	for _, header := range f.headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return nil, usageError(cmd, "--header takes NAME:VALUE")
		}
		endpoint.Header.Add(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	for _, header := range f.headerEnvs {
		name, variable, found := strings.Cut(header, "=")
		if !found {
			return nil, usageError(cmd, "--header-env takes NAME=VARIABLE")
		}
		value, set := os.LookupEnv(variable)
		switch {
		case set:
			endpoint.Header.Add(name, value)
		case cmd.Name() != "guard": // which leaves the header out, as Codex does with "env_http_headers"
			return nil, fmt.Errorf("the variable %s, named by --header-env, is not set", variable)
		}
	}
	return endpoint, nil
}
