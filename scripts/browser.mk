# Each test starts a browser, and many at once starve the rig's emulator.
BROWSER_TESTS := -count=1 -parallel 3 -timeout 20m -run '^TestBrowser' $(GOTESTFLAGS) ./integration

.PHONY: test-browser

test-browser: aws-tools ## Drive the console and an approval link in Chromium and Firefox, locally and on the rig
	$(GO) test -tags interop $(BROWSER_TESTS)
	$(NO_AWS) HOPGATE_TEST_TARGET=rig $(GO) test -tags aws,interop $(BROWSER_TESTS)
