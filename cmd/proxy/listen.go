package main

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"pgjury/wire"
)

const defaultPort = "6543"

func listen(address string) (net.Listener, error) {
	if !filepath.IsAbs(address) {
		return net.Listen("tcp", address)
	}
	if info, err := os.Stat(address); err == nil && info.IsDir() {
		address = wire.SocketPath(address, defaultPort)
	}
	removeIfStale(address)
	listener, err := net.Listen("unix", address)
	if err != nil {
		return nil, err
	}
	// As with Postgres, the directory and the login decide who gets in.
	return listener, os.Chmod(address, 0o777)
}

// removeIfStale removes a socket that a killed proxy has left behind.
func removeIfStale(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != os.ModeSocket {
		return
	}
	if conn, err := net.Dial("unix", path); err == nil {
		conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		os.Remove(path)
	}
}
