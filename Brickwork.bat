@echo off
rem Double-click this on Windows. It installs Brickwork beside itself, and opens the page.
cd /d "%~dp0"
set "PYTHON=python"
where py >nul 2>nul && set "PYTHON=py -3"
%PYTHON% start page %*
if errorlevel 1 (
    echo.
    echo Brickwork has stopped, for the reason above. It needs Python 3.11 or later, from python.org.
    pause
)
