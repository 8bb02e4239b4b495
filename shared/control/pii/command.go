package pii

import "bytes"

// passwordFlag matches the password in "mysql -pSECRET", "sshpass -p SECRET" or
// "redis-cli -a SECRET", given the flag's hyphen. Other programs give the same
// flags other meanings.
func (s *Scanner) passwordFlag(i int) match {
	if s.before(i, 1) != ' ' || s.at(i+1) != 'p' && s.at(i+1) != 'a' {
		return match{}
	}
	command := s.behind(i)
	command = command[bytes.LastIndexAny(command, "\n|;&")+1:]
	start := i + len("-p")
	switch flag, spaced := s.at(i+1), s.at(start) == ' '; {
	case flag == 'p' && !spaced && runs(command, "mysql", "mysqldump", "mysqladmin", "mysqlimport", "mariadb", "mariadb-dump"):
	case flag == 'p' && bytes.HasSuffix(command, []byte("sshpass ")),
		flag == 'p' && spaced && runs(command, "docker login", "az login", "mongosh"),
		flag == 'a' && spaced && runs(command, "redis-cli"):
		if spaced {
			start++
		}
	default:
		return match{}
	}
	stops := " \"'`;)"
	if quote := s.at(start); quote == '"' || quote == '\'' {
		start, stops = start+1, string(quote)
	}
	end := s.until(start, stops, longestMailbox)
	value := s.buf[start:end]
	if len(value) < shortestPassword || value[0] == '[' || value[0] == '-' ||
		isVariable(value) || isTemplate(value) || isPasswordWord(value) || isPorts(value) {
		return match{}
	}
	return match{Secret, start, end}
}

// isPorts knows the value of Docker's -p, which can follow a container's name.
func isPorts(value []byte) bool {
	return bytes.IndexByte(value, ':') > 0 && count(value, letter) == 0
}

// runs reports whether a command has one of the programs, followed by a flag or by its end.
func runs(command []byte, programs ...string) bool {
	for _, program := range programs {
		for rest, found := command, true; found; {
			if _, rest, found = bytes.Cut(rest, []byte(program+" ")); found &&
				(len(rest) == 0 || rest[0] == '-' || bytes.Count(rest, []byte(" ")) == 1 || bytes.Contains(rest, []byte(" -u"))) {
				return true
			}
		}
	}
	return false
}
