package ec2sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/ec2"

	"github.com/capw-project/cluster-api-provider-windows/test/internal/process"
	"github.com/capw-project/cluster-api-provider-windows/test/internal/tools"
)

// moto is a running moto_server.
type moto struct {
	address, folder string
	process         *process.Process
	transport       http.Transport
	turn            sync.Mutex
}

func startMoto(ctx context.Context) (_ *moto, err error) {
	m := &moto{transport: http.Transport{DisableKeepAlives: true}}
	if m.folder, err = os.MkdirTemp("", "capw-moto-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			m.stop()
		}
	}()
	port, portErr := process.FreePort()
	images, imagesErr := catalog()
	imagesPath := filepath.Join(m.folder, "amis.json")
	if err := errors.Join(portErr, imagesErr, os.WriteFile(imagesPath, images, 0o600)); err != nil {
		return nil, err
	}
	m.address = fmt.Sprintf("127.0.0.1:%d", port)
	env := []string{"HOME=" + m.folder, "AWS_EC2_METADATA_DISABLED=true", "MOTO_AMIS_PATH=" + imagesPath, "MOTO_ENABLE_AMI_VALIDATION=true"}
	if m.process, err = process.StartLogged(filepath.Join(m.folder, "moto.log"), env, tools.Path("moto_server"), "--host", "127.0.0.1", "--port", strconv.Itoa(port)); err != nil {
		return nil, err
	}
	return m, m.process.Await(ctx, func(ctx context.Context) error {
		connection, err := (&net.Dialer{}).DialContext(ctx, "tcp", m.address)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func (m *moto) stop() {
	if m.process != nil {
		m.process.Kill()
	}
	// What is left is in the folder for temporary files.
	_ = os.RemoveAll(m.folder)
}

// Do sends one request at a time, because moto's state has no locks.
func (m *moto) Do(request *http.Request) (*http.Response, error) {
	m.turn.Lock()
	defer m.turn.Unlock()
	return m.transport.RoundTrip(request)
}

func (m *moto) client() *ec2.Client {
	return ec2.New(ec2.Options{Region: Region, BaseEndpoint: new("http://" + m.address), HTTPClient: m, Credentials: credentials.StaticCredentialsProvider{Value: user}})
}

// call makes a call of a query API. Of the signature, moto reads only the region and the service.
func (m *moto) call(ctx context.Context, service, region string, form url.Values) reply {
	return m.callAs(ctx, Account, service, region, form)
}

func (m *moto) callAs(ctx context.Context, account, service, region string, form url.Values) reply {
	failed := func(err error) reply {
		return refuse(service, http.StatusInternalServerError, "InternalError", err.Error())
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+m.address, strings.NewReader(form.Encode()))
	if err != nil {
		return failed(err)
	}
	request.Header.Set("X-Moto-Account-Id", account)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/20260101/%s/%s/aws4_request, SignedHeaders=host, Signature=0", user.AccessKeyID, region, service))
	response, err := m.Do(request)
	if err != nil {
		return failed(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return failed(err)
	}
	return reply{response.StatusCode, body}
}
