package pii_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hopgate/hopgate/shared/control/pii"
)

// found holds texts with each value between « and ».
var found = map[pii.Type][]string{
	pii.Email: {
		"write to «ann@example.com».", "<«first.last+tag@mail.example.co.uk»>", "mailto:«a_b@example.org»?subject=x",
		"«josé.núñez@example.es», «o'brien@example.ie»", "«ANN@EXAMPLE.COM»", "«12345@163.com»", "«ann@com.example.dk»", "'«ann@example.com»'",
		"«ann＠example．com»", "«an\u200bn@exam\u00adple.com»", `line\n«ann\u0040example.com»`, `«ann\\u0040example.com»`,
		"?to=«ann%40example.com»&x=1", "邮箱«ann@example.com»谢谢", "«ann@example.com»Thanks", "«ann@example.community»",
		"«j.o'neil@example.ie»", "/find?page=10&size=15&q=" + strings.Repeat("%E4%B8%AD", 6) + "&to=«li@example.cn»",
		`MSH|^~\&|LAB|HOSP|||PID|1||44^^^HOSP^MR||DOE^JO||(W)|||^NET^INTERNET^«JO@EXAMPLE.DE»|`,
	},
	pii.Phone: {
		"«415-555-0132»", "«(415) 555-0132»", "«415.555.0132»", "«1-800-555-0199»", "«+1 (415) 555-0132 ext. 12»", "«+14155550132»",
		"«+44 (0)20 7946 0958»", "«+49 30 901820»", "«+91 98765 43210»", "«(+33) 6 12 34 56 78»", "«+1-555-0100»", "«+81-3-1234-5678»",
		"London «020 7946 0958»", "«06 12 34 56 78»", "«030/1234567»", "«(02) 9876 5432»", "«0044 20 7946 0958»",
		"my phone number is «5550132»", "call me on «555-0132»", "my number is «07911123456»",
		"the hospital's number is «415-555-0132»", "my personal number is «415-555-0132»",
		"«+49(0)171/1234567»", "Tel.: «98765 43210»", "reach her at «4155550132»",
		"«612 345 678» (mobile)", `{"phoneNumber": «4155550132»}`, `{"phones":["«555 0132»","«555 0133»"]}`,
		"Madrid «612 34 56 78»", "«98765 43210»", "«8 (912) 345-67-89»", "«131 2345 6789»", "«06-12345678»", "«030 901820»", "try «07911123456»",
		"«+49 (0) 171 / 2345678»", "«070 - 123 45 67»", "我的手机是«13812345678»", "WhatsApp «5550132»", "Mi número es «612 345 678»",
		"«415-555-0132» «415-555-0133»", "«４１５－５５５－０１３２»", "«415\u2011555\u20110132»", "«+44\u00a020\u00a07946\u00a00958»", "«٤١٥-٥٥٥-٠١٣٢»",
	},
	pii.CreditCard: {
		"«4111111111111111»", "«4111 1111 1111 1111» 12/29", "«5555-5555-5555-4444»", "«3782 822463 10005»", "«378282246310005»",
		"use «4222222222222»", `{"id":«4111111111111111»}`, "«４１１１ １１１１ １１１１ １１１１»", "«4111\u200b1111\u200b1111\u200b1111»",
		"refund the order. «4111111111111111» is mine", "«4111.1111.1111.1111»",
		"order 12, «4111 1111 1111 1111»", "ann,«4012888888881881»,12/29", "«4111 1111 1111 1111» 123",
		"card «4111 1111 1111 1112» 12/29", "credit card number: «411111111111111»", "my Visa is «4111-111-1111-1111»",
	},
	pii.SSN: {
		"«219-09-9999»", "user-«123-45-6789»", "SSN «219099999»", "social security no. «219 09 9999»", `"ssn":«219099999»`,
		"SSN «219-09-999».", "social security number is «219-099-9999»", "SSN: «219-00-9999»", "ssn «219-O9-9999»",
	},
	pii.IBAN: {
		"«DE89370400440532013000»", "«GB82 WEST 1234 5698 7654 32» today", "«nl91abna0417164300»",
		"«FR14 2004 1010 0505 0001 3M02 606»", "IBAN: «GB82 WEST 1234 5698 7654 33» BIC",
	},
	pii.IPAddress: {
		"from «203.0.113.9».", "«192.168.1.1»:8080", "«10.0.0.5»/32", "«8.8.8.8»", "«198.51.100.1»-«198.51.100.9»",
		"«8.8.4.4»-«8.8.8.8»", "ip «2.3.4.5»", "login from «20.1.2.3»", "«12.1.1.3»:443",
		"«2001:db8::8a2e:370:7334»", "[«2001:db8::1»]:443", "«fe80::1ff:fe23:4567:890a»", "ip:«2001:0db8:85a3:0000:0000:8a2e:0370:7334»",
	},
	pii.DateOfBirth: {
		"DOB: «04/12/1985»", "born on «March 5, 1980»", "date of birth «5th of March 1980»", `"birthDate":"«1985-04-12»"`, "D.O.B. «12.04.85»",
		"born in Leeds on «05-Mar-1980»", "dob=«19850412»",
	},
	pii.Age: {
		"a man, age «45», asked", "Age: «7»\n", "her age is «62».", "a «45»-year-old woman", "I am «31» years old", `{"age":"«45»"}`, "(aged «80»)",
	},
	pii.BankAccount: {
		"A/C No. «50100234567890»", "account «0412345678»", "Account No. «12345678».",
		"acct #«4432-119-07»", "my bank account is «1234 5678 9012»", `{"accountNumber":«000123456789»}`,
		"**Account Number:** «A77120034»", "| Account number | «415-555-0132» |",
		"the account number for the refund is «99120034».", "Kontonummer: «532013000»",
		"account numbers «1234567», «2345678» and «3456789»", "Account number:\n«12345678» 100 USD", "<account_number>«12345678»</account_number>",
	},
	pii.RoutingNumber: {
		"routing number «021000021»", "ABA: «021000022»", "sort code «20-45-77»",
		"BSB «062-000»", `"routing_number": "«110000000»"`, "IFSC «HDFC0001234»",
	},
	pii.TaxID: {
		"EIN «12-3456789»", "Tax ID: «98-7654321»", "VAT number «GB 123 4567 89»", "CPF «123.456.789-09»", "tax file number «123 456 782»",
		"Employer Identification Number (EIN): «12-3456789»", `"taxId":"«DE123456789»"`,
	},
	pii.NationalID: {
		"National Insurance number «QQ 12 34 56 C» is", "NHS number «943 476 5919»",
		"DNI «12345678Z»", "SIN: «046 454 286»", "national_id=«850412-1234»",
		"my ID card number is «L01X00T47».",
	},
	pii.IDNumber: {
		"Employee ID: «E-204418»", "member ID «XJK448120077»", "policy number «HO-4471-2290»", "student no. «20417733»", "record number «448120»",
	},
	pii.Vehicle: {"license plate «7ABC123» was", "number plate «AB12 CDE».", "Licence plate: «123 XYZ» is", "VIN «1HGCM82633A004352»"},
	pii.Username: {
		"Username: «akowalski»\n", `{"username":"«ann.lee»"}`, "locked out user «marta1987».", "my username is «tnowak7»", "it belongs to «sarah87».",
	},
	pii.Passport:      {"passport «912803456»", "Passport No: «C03005988»", `"passport_number":"«X1234567»"`},
	pii.DriverLicense: {"driver's licence «D1234567»", "DL# «S530-460-75-123»", `"driversLicense":"«1234567»"`},
	pii.MedicalRecord: {
		"MRN: «00123456»", "medical record number «A-448812»", "«MRN-448812»", "patient ID «88123456»",
		"Med. Rec. No. «4481200»", "medical record numbers «A448812» and «B448813»",
	},
	pii.DEA:     {"DEA «AB1234563»", "«BJ6125341»"},
	pii.NPI:     {"NPI «1234567893»", "NPI: «1234567890»"},
	pii.Aadhaar: {"«2341 2341 2346»", "aadhaar «234123412346»"},
	pii.PAN:     {"«ABCPE1234F»", "PAN: «abcde1234f»"},
	pii.Person: {
		"ask Dr. «Ada Okafor» about it", "Mrs «Müller-Lüdenscheidt»'s", "Dear Mr. «J. R. van der Berg»,", "my name is «Tomasz Nowak».",
		"Name: «Oyelaran Adeyemi»\nSeat: 4", `{"first_name":"«ann»","last_name":"«O'Neil»"}`,
		`"name": "«John Smith»"`, "Patient: «Ravi Iyer»", "Dear «Maria»,", "Dr «Li»",
		"Please ask «Priya Raman» to sign it.", "«Tom» said that «Mei Ling Chen» had left.",
		"I met «José García-López» and «Siobhan O'Connor» in Paris.",
		"Thanks,\n«Katarzyna»", `{"assignee":"«Daniel Okafor»"}`, "| «Hannah Schmidt» | 42 |",
		"Send it to «Ludwig van der Meer» today.", "«Sarah»'s laptop is broken.",
		"I met «Will Johnson» today.", "«JOHN SMITH» paid.", "DEMAND LETTER TO «JOHN SMITH»",
	},
	pii.StreetAddress: {
		"«221B Baker Street, London NW1 6XE»", "Ship it to «1600 Pennsylvania Ave. NW, Washington, DC 20500» today.", "«350 5th Avenue, Suite 200»",
		"«12 Elm Street\nSpringfield, IL 62704»\nThanks", "it is at «60 Harbour Road, Leeds» and open",
		"«Hauptstraße 5, 10115 Berlin»", "«5 rue de Rivoli»",
		"«Calle Mayor 12»", "«12 Elm Street B».", "«3bis rue Cler»", "«PO Box 4410»",
		`{"street":"«17 Larkspur»"}`, "she lives at «742 evergreen terrace».", "«18 Martin Luther King Blvd»",
	},
	pii.Secret: {
		"«AKIA" + "IOSFODNN7EXAMPLE»", "«ghp_" + strings.Repeat("aB3", 12) + "»", "«sk-proj-" + strings.Repeat("aB3", 12) + "»",
		"«xoxb-" + "1234-5678-abcdEFGHijklMNOP»", "«hg_" + strings.Repeat("AB23", 13) + "»",
		"«eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl».",
		"key:\n«-----BEGIN RSA PRIVATE" + " KEY-----\n" + strings.Repeat("MIIEow+/", 8) + "\nAb==\n-----END RSA PRIVATE KEY-----»\nbye",
		"«-----BEGIN PRIVATE" + " KEY-----\n" + strings.Repeat("MIIEow+/", 8) + "» and so on",
		"password=«hunter2»&x=1", `{"password":"«$ecret!»"}`, "my password is «Tr0ub4dor».", "Authorization: Bearer «mF_9.B5f-4.1JqM0abcdef»",
		"postgres://app:«s3cret»@db.example.com/x", "aws_secret_access_key = «wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY»",
		"log in with password «Fake;pass(9)».", "changed the password to «n0t-real»", "**Password:** «n0tReal!»", "<password>«not real»</password>",
		"DB_PASSWORD=«swordfish»\n", "PGPASSWORD=«letmein» psql", "?user=a&password=«swordfish»",
		"User: ann\nPassword: «swordfish»\n", "--password=«swordfish»",
		"ACME_TOKEN=«a3anXn9k3ksu»", "GITHUB_PAT=«" + strings.Repeat("aB3", 12) + "»",
		"«nfp_" + strings.Repeat("aB3", 12) + "»", "«NRAK-" + strings.Repeat("AB3", 9) + "»",
		"DB_PASS=«n0treal»", "PGPASSWORD=«n0treal» psql", "--password «n0treal» --host db",
		"'password' => '«not-real»'", "curl -u ann:«n0treal» example.com",
		"Password: «n0t$r(e)al,1» and", "my PIN is «4821».", "CVV «737»",
		"ACME_TOKEN=«" + strings.Repeat("aB3", 8) + "»", "API token «" + strings.Repeat("FAKE9", 5) + "» was issued",
		"mysql -u root -p«n0treal» shop", "mysqldump -p'«not real»' shop", "sshpass -p «n0treal» ssh db", "redis-cli -h db -a «n0treal» ping",
		"Cookie: theme=dark; sessionid=«" + strings.Repeat("a1", 16) + "»; lang=en",
		"Set-Cookie: __Host-session=«" + strings.Repeat("aB3", 8) + "»; Path=/",
		"/cart;jsessionid=«" + strings.Repeat("A1", 16) + "»?x=1",
		"Cookie: " + strings.Repeat("theme=dark; ", 10) + "_shop_session=«" + strings.Repeat("aB3", 8) + "»",
		"«https://hooks.slack.com/services/T0FAKE/B0FAKE/" + strings.Repeat("aB3", 8) + "».",
	},
}

var clean = []string{
	"123e4567-e89b-12d3-a456-426614174000", "41111111-1111-1111-4111-111111111111", "01ARZ3NDEKTSV4RRFFQ69G5FAV",
	"4bf92f3577b34da6a3ce929d0e0e4736", "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
	"2026-01-02T15:04:05.123456789+01:00", "call at 2026-01-02 15:04:05", "02.01.2026 15:04", "1767366245", "1767366245123", "12:30:45",
	"v1.2.3.4", "version 10.2.33.4", "Chrome/120.0.6099.109", "libfoo (2.6.1.3-1)", "section 4.2.1.1", "1.3.6.1.4.1.311", "pkg==3.1.0.22",
	"127.0.0.1:8080", "0.0.0.0", "255.255.255.0", "::1", "std::vector", "dead::beef", "00:1a:2b:3c:4d:5e",
	"$1,234,567.89", "1 234 567", "+12.3456789", "3.4111111111111111", "-4111111111111111", "4111111111111112", "4111111111111111abc",
	"order 4111111111111111", "order #123-456-7890", "my order number is 4155550132", "ref. 219-09-9999",
	"invoice no. 219-09-9999", "ORD-415-555-0132", "112-1234567-1234567",
	"ISBN 978-0-306-40615-7", "94107-1234", "the office closed 1999-2004", "call it 1000-2000 times", "phone sales reached 12000000",
	`{"phone_id":12345678,"phone_verified_at":1767366245,"phone":null,"n":12345678}`, `{"text":"1234-5678"}`, "2019 2020 2021 2022", "01 02 03 04 05",
	"icon@2x.png", "react@18.2.0", "git@github.com:org/repo.git", "golang.org/x/text@v0.41.0", "@decorator", "user@localhost",
	"password = getPassword()", "password: string", `"password": "${DB_PASSWORD}"`, `"nextPageToken":"CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA"`,
	"sk-learn-is-a-library-for-python", "the Bearer authentication scheme", "-----BEGIN CERTIFICATE-----\nMIIEowMIIEowMIIEowMIIEow",
	"?X-Amz-Credential=AKIA" + "IOSFODNN7EXAMPLE%2F2026", `"name": "Weather Agent"`, "Dear Customer,", "MS Word", "Dear Sir or Madam",
	`DNA_DL = 0x6001`, `PrivateKey: testRSA2048PrivateKey,`, `"PWD="+dir`, "RFC 5280, 4.2.1.9: names", "6d 01 00 00 00 00",
	"text fix (CVE-2013-7354)", "needs 1.2.99.2", "the office is at 1200 4500 now",
	"4000000000006", "fc:01 1318064", "rgba 255 128 64 32", "021 000 021", "sizes 200 40 60 80", "94103 94107", "31 2024 2025", "02134-1234",
	"[DATE_OF_BIRTH_kfbpdmhaocneigljbmda], 2024-03-05",
	"released on March 5, 1980", "the driver 1234567 crashed", "[EMAIL_ADDRESS] [CREDIT_CARD_kfbpdmhaocneigljbmda] password=[SECRET]",

	// Logs and outlines.
	"10:15:07.123 25746 INFO", "0.016411295 11538", "16:16:00.233 28601 28601 V Audio",
	"calling = 13\n03-17 16:15:26.900  1702 14638 W", "took 0.2345 12345 ms",
	"4916 742 8352 44 1 8\n25 823 3523", "006180 00 2e 66 69 6e 69 00 2e 72 6f 64 61 74 61 00 2e", "password = $secret;", "password: $self->{pass},",
	"// 19.2.3.1", "user:pass@example.com", "dob count is 1\n2015-10-18 18:01:57", "TimeUser float64",
	`"GET /mobile HTTP/1.1" 200 62894`, "this@Outer.cancel()", "Message-ID: <4f5b5491f1774@mail.example.com>", `"2.5.29.31"`, `password = "#{pass}"`,
	"'password' => Hash::make($input),", "'password' => 'required|min:8'", `password: "my-password"`,
	"rev 1.2.3.4", "revision 11.2.33.44", "usb 1-1.2.3.4: new device", "record number 12345 of 99999",
	"host-059.45.101.203.example.net", "[0701/114930:WARNING:dns.cc]", "step 12.1.1.3",
	"see 12.1.1.3 for more", "## 12.1.1.3 Scope", "(merge 0650614982 dl/t5520-x)",
	"arn:aws:secretsmanager:us-east-1:123456789012:secret:prod/db-Ab12Cd34", `<path d="M12 2c1.5.25.75.5 3 1z"/>`,

	// What is named like a secret.
	`"max_tokens": 4096`, "max_tokens=100000000000000000", `"token": "the"`,
	"token = lexer.nextToken2()", "API_KEY=your-api-key-12345", "API_KEY=<key-from-step-12>",
	`"password": "{{ vault_password }}"`, `"password": "********"`, "sk-" + strings.Repeat("x", 40),
	"Bearer YOUR_ACCESS_TOKEN_GOES_HERE", "postgres://user:password@db/x",
	"connect(user=name, password=hashed)", "Password: hashed,", "  password: boolean\n",
	"cannot read password: timeout", "EMPTY_PASSWORD=enabled", "PASSWORD = fallback",
	"the password must have 12 characters", "password SHA-256 hashes",
	"a password 12-character minimum", "PWD=/Users/Shared", "pin 13", "GPIO_PIN = 1024",
	"https://hooks.slack.com/services/T00000000/B00000000/" + strings.Repeat("X", 24), "https://discord.com/developers/docs/resources/webhook",
	"mysql -u root -p shop", "mysql -p$DB_PASSWORD", "docker run --name mysql -p3306:3306 db",
	"mysql -e 'select 1' | tar -pxzvf -", "mkdir -p /var/lib/mysql",
	"session_id=" + strings.Repeat("a1", 16), "Cookie: session=expired; theme=dark",
	"&X-Amz-Security-Token=" + strings.Repeat("aB3", 12), "PUBLIC_KEY=" + strings.Repeat("aB3", 12), `"token":"0x` + strings.Repeat("a1", 20) + `"`,

	// Things with names, and numbers before words.
	"502 Bad Gateway", "Restart Docker and query Aurora.", "Ask Claude to summarize it.",
	"Jenkins failed, so Kafka is down.", "Mark the task as done.",
	"Will you retry in May?", "Max retries exceeded", "Flights from Austin to Sydney",
	`{"name":"get_weather","title":"Get Weather"}`, "Travel Planner replied.",
	"user.Maria = getMaria()", "/home/Maria/notes", "a 5 minute drive", "a 4 lane highway", "2 USB drives", "Step 3 Review Road",
	"Morgan Stanley reported earnings.", "Claude Code and Claude Desktop both work.",
	"aes256-gcm@openssh.com", "GET /etc/passwd HTTP/1.1", "The password is required!",
	"LETTER L WITH CARON", "We ran Mann-Whitney on it.", "If Zorblax is down, wait.",
	"name: thomas-guide", "Should set is404 flag for unmatched paths",
	"use sha256 or python312", "Implement AsMut for it.", "It is in C. However, we wait.", "session opened for user cyrus by (uid=0)",
	"for (i = 0; walker !== null; i++) {", "if julian is not None:", "# 0xD2 -> THAI CHARACTER SARA AA",
	"plugin@org.eclipse.ui.forms", "password: !vault |", `"GET /.passwd HTTP/1.1" 401`,
	`"member_id":10276657743932975437`, `'PWD': 'C:\\build'`, "`--full-name`\n\n: Print each one.", `"family_name": "Surname"`, "vlc@nightly.rb",
	"Bitte senden Sie die Rechnung an unsere Abteilung.", "Привет! Отчёт готов.",

	// Numbers of things.
	"AWS account number 123456789012", "account 123456789012", `"account_id": "48120077"`,
	"account 2024-01-02", "account balance 12345678", "account: 12345678.90",
	"account-12345678", "took into account 1,200,000 rows", "tax 1234567",
	"order ID number 448120", "customer ID 448120", "policy 448120", `{"member.id":448120}`,
	"ein 12345678", "sin(12345678)", "gift card 6006491234567890123",
	`"card_id":"4111111111111112"`, "SSN 000-00-0000", "SSN XXX-XX-1234", "account number ****1234",
	"routing 12000 requests", "secret billing-db-creds-7f9c2d8b4h", "auth:SetScanConfigAuth", `"PWD="+cmd.Dir)`, "110854824  0 160133733",
	"max-age 30", "max-age=60", "children aged 5 to 12", "at age 65 you may",
	"a 10-year-old bug", "the code is 10 years old", "page 45", "Age: 18-24",
	"username: string,", `"username": "admin"`, "the user interface2", "user = getUser2()",
}

func unmark(marked string) string { return strings.NewReplacer("«", "", "»", "").Replace(marked) }

// mark shows spans as the tables do, and any type but the given one by name.
func mark(text string, spans []pii.Span, kind pii.Type) string {
	for _, s := range slices.Backward(spans) {
		name := strings.TrimPrefix(string(s.Type), string(kind))
		text = text[:s.Start] + "«" + name + text[s.Start:s.End] + "»" + text[s.End:]
	}
	return text
}

func TestEachTypeIsFoundWithItsExactExtent(t *testing.T) {
	for _, kind := range pii.Types() {
		if len(found[kind]) == 0 {
			t.Errorf("%s has no example", kind)
		}
		for _, want := range found[kind] {
			text := unmark(want)
			if got := mark(text, new(pii.Detector).Find(text), kind); got != want {
				t.Errorf("%s: got %q, want %q", kind, got, want)
			}
		}
	}
}

func TestLookAlikesAreLeftAlone(t *testing.T) {
	for _, text := range clean {
		if got := mark(text, new(pii.Detector).Find(text), ""); got != text {
			t.Errorf("got %q", got)
		}
	}
}

func TestRandomIdentifiersAreLeftAlone(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range 30_000 {
		hex := "0123456789abcdef"[:16-i%2*6] // half of them happen to be all digits
		uuid := pick(r, hex, 8) + "-" + pick(r, hex, 4) + "-" + pick(r, hex, 4) + "-" + pick(r, hex, 4) + "-" + pick(r, hex, 12)
		for _, id := range []string{
			uuid, "task-" + uuid, pick(r, hex, 32), pick(r, hex, 40), "01" + pick(r, "0123456789ABCDEFGHJKMNPQRSTVWXYZ", 24),
		} {
			if spans := new(pii.Detector).Find(id); spans != nil {
				t.Fatalf("got %q", mark(id, spans, ""))
			}
		}
	}
}

func TestAnIdentifierYieldsOnlyWhatChanceDoesNotMake(t *testing.T) {
	for id, want := range map[string]pii.Type{
		"4111111111111111": "", "msg-4111111111111111": "", "call-4155550132": "", "ABCPE1234F": "", "BJ6125341": "", "x_Dl-1234a": "",
		"card-4111111111111111": pii.CreditCard, "4111-1111-1111-1111": pii.CreditCard, "user-219-09-9999": pii.SSN, "+14155550132": pii.Phone,
		"tel:4155550132": pii.Phone, "GB82WEST12345698765432": pii.IBAN, "MRN-448812": pii.MedicalRecord, "ann@example.com": pii.Email,
	} {
		var s pii.Scanner
		s.ResetIdentifier(new(pii.Detector), id)
		if span, _ := s.Next(); span.Type != want {
			t.Errorf("%s: got %q, want %q", id, span.Type, want)
		}
	}
}

func TestLabelsAreContext(t *testing.T) {
	for _, c := range []struct {
		outer, inner, text string
		want               pii.Type
	}{
		{"", "mobile_phone", "5550132", pii.Phone}, {"phone", "home", "5550132", pii.Phone}, {"phone", "count", "5550132", ""},
		{"", "", "5550132", ""}, {"user", "dateOfBirth", "1985-04-12", pii.DateOfBirth}, {"user", "created", "1985-04-12", ""},
		{"", "password", "letmein", pii.Secret}, {"", "surname", "山田", pii.Person}, {"user", "name", "Maria", pii.Person},
		{"account", "number", "12345678", pii.BankAccount}, {"account", "balance", "12345678", ""},
		{"", "username", "akowalski", pii.Username}, {"", "version", "10.20.30.40", ""},
		{"order", "payment", "4111111111111111", pii.CreditCard}, {"order", "id", "4111111111111111", ""},
	} {
		var s pii.Scanner
		s.Reset(new(pii.Detector), c.text, c.outer, c.inner)
		if span, _ := s.Next(); span.Type != c.want || c.want != "" && span.End-span.Start != len(c.text) {
			t.Errorf("%+v: got %+v", c, span)
		}
	}
}

func TestPatternsAndAllowList(t *testing.T) {
	var d pii.Detector
	if err := d.AddPattern("STAFF", `(?i)emp-\d{4,6}\b|#[a-z]+ [a-z]+|№\d`); err != nil {
		t.Fatal(err)
	}
	for _, entry := range []string{"@Example.com", "help@example.org", "10.0.0.0/8", "(800) 555-0199", "emp-0000"} {
		d.Allow(entry)
	}
	want := "«EMP-１２３４５» temp-1234 EMP-0000 «#blue team» and then «№7» or «emp-1234» ann@example.com HELP@example.org 10.1.22.3 800.555.0199 «EMAIL_ADDRESSbo@example.org»"
	text := strings.Replace(unmark(want), "EMAIL_ADDRESS", "", 1)
	if got := mark(text, d.Find(text), "STAFF"); got != want {
		t.Errorf("got %q", got)
	}
	for _, bad := range []string{"(", "a*", "", "^a$"} {
		if d.AddPattern("BAD", bad) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

// jumble joins examples, pieces of them and awkward characters at random.
func jumble(r *rand.Rand, n int) string {
	examples := examples()
	glue := []string{
		" ", " ", " and some plain words ", "", "", "\n", ". ", "-", ":", `\`, `\u00`, "%", "\u200b", "é", "\xff", `"`, "@", "EMP-1234", "\x00",
	}
	var b strings.Builder
	for range n {
		example := examples[r.IntN(len(examples))]
		if cut := r.IntN(4 * len(example)); cut < len(example) {
			example = []string{example[:cut], example[cut:]}[r.IntN(2)]
		}
		b.WriteString(example + glue[r.IntN(len(glue))])
	}
	return b.String()
}

// inPieces scans text as a stream would. Time is linear as long as no rule
// looks far ahead, so it also checks how much is left undecided.
func inPieces(t *testing.T, d *pii.Detector, text string, next func() int) (spans []pii.Span) {
	t.Helper()
	const farthest = 17 << 10
	var s pii.Scanner
	for context, start, end := "", 0, 0; end < len(text); {
		end = min(len(text), end+next())
		s.Resume(d, context, text[start:end], end < len(text))
		for span, ok := s.Next(); ok; span, ok = s.Next() {
			spans = append(spans, pii.Span{Type: span.Type, Start: start + span.Start, End: start + span.End})
		}
		offset, rest := s.Rest()
		if start, context = start+offset, rest; end-start > farthest && len(pii.Value(text[start:end])) > farthest {
			t.Fatalf("%d bytes are undecided after %.40q", end-start, text[start:])
		}
	}
	return spans
}

// difference shows where two long texts part.
func difference(got, want string) string {
	same := 0
	for same < min(len(got), len(want)) && got[same] == want[same] {
		same++
	}
	from := max(0, same-120)
	return fmt.Sprintf("\n got %.240q\nwant %.240q", got[from:], want[from:])
}

func TestAnyPiecesGiveTheResultOfTheWhole(t *testing.T) {
	detectors := []*pii.Detector{{}, {Tokens: true}}
	if err := detectors[1].AddPattern("STAFF", `EMP-\d+( [a-z]+)?`); err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(6000) {
		r, d := rand.New(rand.NewPCG(seed, 0)), detectors[seed%2]
		text := jumble(r, 6)
		if seed < 4 {
			text = jumble(r, 10_000) // several windows
		}
		longest := 1 + r.IntN(30)
		if got, want := inPieces(t, d, text, func() int { return 1 + r.IntN(longest) }), d.Find(text); !slices.Equal(got, want) {
			t.Fatalf("seed %d: %s", seed, difference(mark(text, got, ""), mark(text, want, "")))
		}
	}
}

func TestShortcutsChangeNoResult(t *testing.T) {
	slow := thorough(t)
	for seed := range uint64(3000) {
		text := jumble(rand.New(rand.NewPCG(seed, 1)), 1+int(seed%4))
		if got, want := new(pii.Detector).Find(text), slow.Find(text); !slices.Equal(got, want) {
			t.Fatalf("seed %d:\n got %q\nwant %q", seed, mark(text, got, ""), mark(text, want, ""))
		}
	}
}

// A name or an address may have a weaker action than what stands beside it.
func TestNamesAndStreetsHideNoOtherValue(t *testing.T) {
	without := pii.Detector{OnlyLabelledNames: true, NoStreets: true}
	for seed := range uint64(20_000) {
		r := rand.New(rand.NewPCG(seed, 7))
		first := found[[]pii.Type{pii.Person, pii.StreetAddress}[seed%2]]
		text := unmark(first[r.IntN(len(first))]) + []string{" ", ", ", "\n", ". ", "-"}[r.IntN(5)] + jumble(r, 1)
		got := new(pii.Detector).Find(text)
		for _, span := range without.Find(text) {
			if span.Type != pii.Person && !slices.Contains(got, span) {
				t.Errorf("seed %d: %q lacks %q", seed, mark(text, got, ""), mark(text, []pii.Span{span}, ""))
			}
		}
	}
}

func TestNamesAndStreetsCanBeLeftOut(t *testing.T) {
	const text = "Dr. Okafor told Priya Raman to go to 12 Elm Street."
	d := pii.Detector{OnlyLabelledNames: true, NoStreets: true}
	if got, want := mark(text, d.Find(text), pii.Person), strings.Replace(text, "Okafor", "«Okafor»", 1); got != want {
		t.Errorf("got %q", got)
	}
}

func TestOnlyAPossibleValueIsUndecided(t *testing.T) {
	for text, want := range map[string]string{
		"The report is ready. ": "", "it was sent to ann": "ann", "ring 415 555 ": "415 555 ", "we have 3 apples ": "",
		"mail ann@example.com or ": "", strings.Repeat("a", 5000): "", "完成了。": "", "step 2 of 10": "10", "born 2 May": "2 May",
	} {
		var s pii.Scanner
		s.Resume(new(pii.Detector), "", text, true)
		for _, ok := s.Next(); ok; _, ok = s.Next() {
			continue
		}
		if got := text[s.Decided():]; got != want {
			t.Errorf("%.40q leaves %.40q undecided, want %q", text, got, want)
		}
	}
}

func ExampleDetector_Find() {
	fmt.Println(new(pii.Detector).Find("Write to ann@example.com about order 4111111111111111."))
	// Output: [{EMAIL_ADDRESS 9 24}]
}
