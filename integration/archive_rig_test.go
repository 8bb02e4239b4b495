//go:build aws && linux

package integration

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/port/keys/kmskeys"
	"github.com/hopgate/hopgate/shared/port/store/dynamostore"
)

func init() {
	locally := startArchiving
	startArchiving = func(t *testing.T) archiving {
		shared, ok := deployment.(*rig.Rig)
		if !ok {
			return locally(t)
		}
		own := must(shared.App.Deploy(t.TempDir()))(t)
		t.Cleanup(func() { equal(t, "what AWS would not allow", own.Close(), nil) })
		w, config := worldOn(t, own), own.Moto.Config()
		return archiving{w, func() string {
			equal(t, "the sealer's upkeep", own.RunSchedule(), nil)
			return download(t, s3.NewFromConfig(config), own.Output("AuditArchive"))
		}, func() {
			w.prune(dynamostore.New(config, own.Output("Table")), kmskeys.New(config, own.Output("SigningKey"), ""))
		}}
	}
}

// download copies a bucket to a directory, as `aws s3 sync` does.
func download(t *testing.T, client *s3.Client, bucket string) string {
	dir := t.TempDir()
	for _, listed := range must(client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket}))(t).Contents {
		object, path := must(client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: listed.Key}))(t), filepath.Join(dir, *listed.Key)
		data := must(io.ReadAll(object.Body))(t)
		object.Body.Close()
		equal(t, "making a folder", os.MkdirAll(filepath.Dir(path), 0o700), nil)
		equal(t, "writing a file", os.WriteFile(path, data, 0o600), nil)
	}
	return dir
}
