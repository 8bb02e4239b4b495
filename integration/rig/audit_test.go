//go:build aws && linux

package rig_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/go-json-experiment/json"

	"github.com/hopgate/hopgate/integration/rig"
	"github.com/hopgate/hopgate/shared/audit"
	"github.com/hopgate/hopgate/shared/audit/proof"
	"github.com/hopgate/hopgate/shared/deploy/aws/moto"
	"github.com/hopgate/hopgate/shared/serve/admin"
)

func (w *world) wantHops(n int) {
	w.Helper()
	if intents, results := len(w.events(audit.HopIntent)), len(w.events(audit.HopResult)); intents != n || results != n {
		w.Errorf("the chain has %d intents and %d results; want %d of each", intents, results, n)
	}
}

func TestConcurrentAndRepeatedSealersGiveOneChain(t *testing.T) {
	defer shared.Pause()()
	w := newWorld(t)
	for range 10 {
		w.send(200, "Done")
	}
	var own []moto.Record
	for _, record := range must(must(shared.Moto.Stream(t.Context(), shared.Output("TableStream")))(t).Next(t.Context(), 1<<20))(t) {
		if strings.Contains(string(must(json.Marshal(record))(t)), w.workspace) {
			own = append(own, record)
		}
	}
	batch := func(records []moto.Record) []byte { return must(json.Marshal(moto.Args{"Records": records}))(t) }
	for range 2 {
		var sealers sync.WaitGroup
		for _, event := range [][]byte{batch(own), batch(own[len(own)/3:]), batch(own[:len(own)/2]), batch(own), []byte(rig.ScheduledEvent)} {
			sealers.Go(func() {
				if _, err := shared.Function("sealer").Invoke(event); err != nil {
					t.Error(err)
				}
			})
		}
		sealers.Wait()
		w.wantHops(10)
	}
}

func TestTheSweepSealsWhatTheStreamNeverDelivered(t *testing.T) {
	defer shared.Pause()()
	w := newWorld(t)
	w.send(200, "Done")
	must(shared.Function("sealer").Invoke([]byte(rig.ScheduledEvent)))(t)
	w.wantHops(1)
}

func TestEachCheckpointIsCopiedToTheLockedBucket(t *testing.T) {
	w := newWorld(t)
	w.send(200, "Done")
	export := must(w.verify(nil))(t)
	client, bucket := s3.NewFromConfig(shared.Moto.Config()), shared.Output("Checkpoints")
	copies := must(client.ListObjectsV2(t.Context(), &s3.ListObjectsV2Input{Bucket: &bucket, Prefix: new("checkpoints/" + w.workspace)}))(t).Contents
	if want := strings.Count(string(export), `"type":"checkpoint"`); len(copies) != want {
		t.Fatalf("the bucket has %d checkpoints; want %d", len(copies), want)
	}
	last := must(client.GetObject(t.Context(), &s3.GetObjectInput{Bucket: &bucket, Key: copies[len(copies)-1].Key}))(t)
	defer last.Body.Close()
	must(w.verify(must(proof.ParseCheckpoint(must(io.ReadAll(last.Body))(t)))(t)))(t)
}

func TestARestoredTableIsAdoptedUnderANewEpochWithItsApprovalsVoidAndItsKeysRevokedAgain(t *testing.T) {
	w, approver := approvalWorld(t)
	w.send(200, "Done")
	w.post(sendPath, payment, "", 200, "submitted")
	link := w.mailedLink(approver)
	w.wantHops(2)
	var backup struct{ BackupDetails struct{ BackupArn string } }
	table := "restored-" + w.workspace
	w.callDynamoDB("CreateBackup", moto.Args{"TableName": shared.Output("Table"), "BackupName": table}, &backup)
	w.callDynamoDB("RestoreTableFromBackup", moto.Args{"BackupArn": backup.BackupDetails.BackupArn, "TargetTableName": table}, nil)

	w.send(200, "Done")
	must(w.cli("keys", "revoke", "other", "-w", w.workspace))(t)
	lost := must(proof.ParseCheckpoint(must(admin.Checkpoint.Call(t.Context(), w.admin(), admin.InWorkspace{Workspace: w.workspace}))(t).Body))(t)

	report := must(w.cli("restore", "--table", table, "--old", shared.Output("Table"),
		"--signing-key", shared.Output("SigningKey"), "--reason", "a drill", "--revoke"))(t)
	if !strings.Contains(report, w.workspace+": audit epoch 2") || !regexp.MustCompile(w.workspace+` +other +revoked`).MatchString(report) ||
		strings.Contains(report, "planner") {
		t.Errorf("the report is\n%s", report)
	}

	stream := regexp.MustCompile(`table-stream: (\S+)`).FindStringSubmatch(report)[1]
	w.rig = must(rig.Start(t.TempDir(), `adopt: {table-stream: "`+stream+
		`", signing-key: "`+shared.Output("SigningKey")+`", wrapping-key: "`+shared.Output("WrappingKey")+`"}`))(t)
	defer func() {
		if err := w.rig.Close(); err != nil {
			t.Error(err)
		}
	}()
	w.send(200, "Done")
	w.wantHops(3)
	w.peer = func(http.ResponseWriter, *http.Request) { t.Error("a voided message reached the peer") }
	w.approve(link)
	if denied := w.events(audit.ApprovalDenied); len(denied) != 1 || len(w.events(audit.ApprovalApproved)) > 0 {
		t.Errorf("the denials are %+v; want the restore's, and no grant", denied)
	}
	if opened := w.events(audit.EpochOpened); len(opened) != 1 || opened[0].RestoreReason != "a drill" {
		t.Errorf("the epochs opened are %+v; want the drill's", opened)
	}
	if _, err := w.verify(lost); err == nil || !strings.Contains(err.Error(), "restore") {
		t.Errorf("against a lost checkpoint, the verdict is %v; want it to name the restore", err)
	}
	if keys := must(w.cli("keys", "list", "-w", w.workspace))(t); !regexp.MustCompile(`other .* revoked`).MatchString(keys) {
		t.Errorf("the keys are\n%s", keys)
	}
	must(w.cli("doctor"))(t)
}

func (w *world) callDynamoDB(operation string, args, result any) {
	w.Helper()
	if err := shared.Moto.Call(w.Context(), moto.DynamoDB, operation, args, result); err != nil {
		w.Fatal(err)
	}
}
